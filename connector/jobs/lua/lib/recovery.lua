-- Takes over from a process that is gone: its runs are settled or run again, and its jobs go back.
local function recover(process)
  local runs = redis.call('SMEMBERS', keys.process_runs .. process)
  table.sort(runs) -- Ids sort by time, so a workspace's oldest go back first.
  for _, held in ipairs(runs) do
    local owner, id = string.match(held, '(%S+) (.+)')
    enter_workspace(owner)
    local run = load_run(id)
    if run and run.status == 'running' and run.owner == process then
      lose_run(run)
    end
  end
  for _, queue in pairs(settings.queues) do
    return_jobs(process, queue, {})
  end
  redis.call('DEL', keys.process_runs .. process)
  redis.call('ZREM', keys.processes, process)
end

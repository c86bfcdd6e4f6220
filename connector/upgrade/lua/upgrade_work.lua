-- Takes over the jobs and timers of format 1, once no old worker is left. Invariant: each is under
-- its old name or its new one, and another program's job in a queue of the same name stays there.
local old = input.old
local QUEUES = {'live', 'background', 'deliveries'}
local OUR_JOB = '^%["connector%.service%.jobs%.([%w_]+)",null,%["(.-)"%]'

-- A new worker can perform a run only when its values have been encrypted.
local function is_ready(run)
  return not run or run.values or not UNFINISHED[run.status]
end

local function move_jobs(list, queue)
  for _, id in ipairs(redis.call('LRANGE', list, 0, -1)) do
    local data = string.find(id, '^vc%-%d+$') and redis.call('HGET', keys.rq_job .. id, 'data')
    local task, subject = string.match(data or '', OUR_JOB)
    local run = task == 'execute_run' and load_run(subject)
    if task and is_ready(run) then
      if run then
        enqueue(job_of(run))
      elseif task ~= 'execute_run' and task ~= 'deliver' then -- Deliveries are rows now.
        enqueue({queue = queue, task = task, subject = subject})
      end
      redis.call('LREM', list, 1, id)
      redis.call('DEL', keys.rq_job .. id)
    end
  end
end

local function move_timer(timer, at)
  local kind, subject = string.match(timer, '(%S+) (.+)')
  local run = load_run(subject)
  if kind == 'dispatch' or kind == 'sweep' or not is_ready(run) then
    return
  end
  if kind == 'due' and run then
    schedule(job_of(run), at)
  elseif kind ~= 'due' then
    set_timer(kind, subject, kind == 'expire' and run and run.expires or at)
  end
  redis.call('ZREM', old.timers, timer)
end

local function recover_old(process)
  for _, id in ipairs(redis.call('SMEMBERS', keys.process_runs .. process)) do
    local run = load_run(id)
    if run and run.status == 'running' and run.owner == process then
      lose_run(run)
    end
  end
  for _, queue in ipairs(QUEUES) do
    local taken = keys.process_jobs .. process .. ':' .. queue
    for _ = 1, redis.call('LLEN', taken) do
      redis.call('LMOVE', taken, keys.rq_queue .. queue, 'RIGHT', 'LEFT')
    end
  end
  redis.call('DEL', keys.process_runs .. process, keys.journal .. process)
  redis.call('ZREM', old.processes, process)
end

use_reserve()
local timers = redis.call('ZRANGE', old.timers, 0, -1, 'WITHSCORES')
for index = 1, #timers, 2 do
  move_timer(timers[index], timers[index + 1])
end
for _, process in ipairs(input.shared and {} or redis.call('ZRANGE', old.processes, 0, -1)) do
  recover_old(process)
end
for _, queue in ipairs(QUEUES) do
  move_jobs(keys.rq_queue .. queue, queue)
  if not input.shared and redis.call('EXISTS', keys.rq_queue .. queue) == 0 then
    redis.call('SREM', keys.rq_queues, keys.rq_queue .. queue)
  end
end
return 1

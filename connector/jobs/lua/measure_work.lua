-- Changes nothing. Returns the web processes alive, the entries that SQL has yet to take, those
-- set aside, and for each queue its name, the jobs that wait and the jobs that workers hold.

local processes = redis.call('ZRANGE', keys.processes, 0, -1)
local alive = redis.call('ZRANGEBYSCORE', keys.processes, now - input.fresh_ms, '+inf')
local webs = 0
for _, process in ipairs(alive) do
  if string.find(process, '^web_') then
    webs = webs + 1
  end
end

local queues = {}
for name, queue in pairs(input.queues) do
  local waiting = redis.call('LLEN', keys.rq_queue .. queue)
  for _, lane in ipairs(redis.call('ZRANGE', keys.lanes .. queue, 0, -1)) do
    waiting = waiting + redis.call('LLEN', keys.rq_queue .. queue .. ':' .. lane)
  end
  local held = 0
  for _, process in ipairs(processes) do
    held = held + redis.call('LLEN', keys.process_jobs .. process .. ':' .. queue)
  end
  queues[#queues + 1] = {name, waiting, held}
end

local unarchived = redis.call('XLEN', keys.changes) + redis.call('XLEN', keys.lookups)
return {webs, unarchived, redis.call('XLEN', keys.set_aside), queues}

-- The report of each worker whose heartbeat is fresh, or '' for one that has made none lately.

local reports = {}
local alive = redis.call('ZRANGEBYSCORE', keys.processes, now - input.fresh_ms, '+inf')
for _, process in ipairs(alive) do
  local report = redis.call('GET', keys.worker_report .. process)
  if report or string.find(process, '^worker_') then
    reports[#reports + 1] = report or ''
  end
end
return reports

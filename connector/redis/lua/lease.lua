-- Takes or renews a lease, which makes one process responsible for a duty.
-- Invariant: it has one holder at a time. Returns 1 if that is this process.
use_reserve()
local key = keys.lease .. input.duty
local holder = redis.call('GET', key)
if holder and holder ~= input.process then
  return 0
end
if input.milliseconds > 0 then
  redis.call('SET', key, input.process, 'PX', input.milliseconds)
else
  redis.call('DEL', key)
end
return 1

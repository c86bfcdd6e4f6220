-- One round of a process's housekeeping: its heartbeat, due timers, and dead processes.
-- Invariant: a timer is removed in the step that acts on it. Returns 1 if more is due at once.
local LEASE_MS = 10000
local FRESH_MS = 4000
local MOST = 200

local due = redis.call('ZRANGEBYSCORE', keys.timers, '-inf', now, 'LIMIT', 0, MOST)
if due[1] or input.beat then
  use_reserve()
end

-- After an outage every heartbeat is old. A process judges others only once they had time to
-- return. Its own word is not enough: a tick sent just as Redis froze is run when Redis wakes.
local judges = input.beat and input.steady and
  tonumber(redis.call('ZSCORE', keys.processes, input.process) or 0) > now - FRESH_MS
if input.beat then
  redis.call('ZADD', keys.processes, now, input.process)
end
if judges then
  for _, process in ipairs(redis.call('ZRANGEBYSCORE', keys.processes, '-inf', now - LEASE_MS)) do
    recover(process)
  end
end

for _, timer in ipairs(due) do
  -- An earlier timer in this round may have cancelled or moved this one.
  if tonumber(redis.call('ZSCORE', keys.timers, timer) or now + 1) <= now then
    redis.call('ZREM', keys.timers, timer)
    local kind, owner, subject = string.match(timer, '(%S+) (%S+) (.+)')
    enter_workspace(owner)
    on_timer[kind](subject)
  end
end

return #due == MOST and 1 or 0

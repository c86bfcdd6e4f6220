-- One round of upkeep, by any process: its heartbeat, due timers, dead processes, and history.
-- Invariant: a timer is removed in the step that acts on it. Returns 1 if more is due at once.

local LEASE_MS = 10000
local FRESH_MS = 4000
local MOST = 200

local due = call('ZRANGEBYSCORE', '$timers', '-inf', now, 'LIMIT', 0, MOST)
if due[1] or input.beat then
  use_reserve()
end
-- After an outage every heartbeat is old. A process judges others only once they had time to return.
-- Its own word is not enough: a tick sent just as Redis froze is run when Redis wakes.
local judges = input.beat and input.steady and
  tonumber(call('ZSCORE', '$processes', input.process) or 0) > now - FRESH_MS
if input.beat then
  call('ZADD', '$processes', now, input.process)
end
if judges then
  for _, process in ipairs(call('ZRANGEBYSCORE', '$processes', '-inf', now - LEASE_MS)) do
    recover(process)
  end
end
for _, timer in ipairs(due) do
  -- An earlier timer in this round may have cancelled or moved this one.
  if tonumber(call('ZSCORE', '$timers', timer) or now + 1) <= now then
    call('ZREM', '$timers', timer)
    local kind, subject = string.match(timer, '(%S+) (.+)')
    on_timer[kind](subject)
  end
end
local trimmed = input.beat and trim_history(input.history_cap, MOST) or 0
return (#due == MOST or trimmed >= MOST) and 1 or 0

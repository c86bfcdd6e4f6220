-- Puts back a dial that a backup holds and that is not due yet. Invariant: the call, its run and
-- their timers come back together, and a run that Redis has is never replaced.
local run = cjson.decode(input.run)
if redis.call('EXISTS', keys.run .. run.id) == 1 then
  return 0
end
for name, value in pairs(input.call) do
  redis.call('HSET', keys.call .. run.call, name, value)
end
add_to_call(run.call, run.id)
set_expiry(run, run.expires)
queue_run(run, run.due - now)
save_run(run)
return 1

-- Gives a queued run to one attempt. Invariant: however often its job is delivered, only the
-- attempt that holds `token` may execute it. Returns the record and the milliseconds left.

use_reserve()
local run, raw = load_run(input.id)
if not run then
  return false
end
-- The first reply was lost. If the run was given up since, only this attempt knows it did nothing.
if (run.status == 'running' or run.status == 'unknown') and run.token == input.token then
  return {raw, run.expires - now}
end
if run.status ~= 'queued' or (run.due or 0) > now or run.suspended == input.token or
  run.blocked then
  return false
end
if run.expires <= now then
  expire_run(run)
  return false
end
-- A process that was taken for dead is alive again, and must be watched again.
redis.call('ZADD', keys.processes, 'NX', now, input.owner)
take_run(run, input.owner, input.token)
return {save_run(run), run.expires - now}

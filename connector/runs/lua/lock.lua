-- Takes a lock for a run, or ends its attempt and leaves it in the lock's queue. Invariant: only
-- the attempt that holds the run can do so. Returns 1 if the attempt may go on.

use_reserve()
local run = load_run(input.id)
if not run or run.status ~= 'running' or run.token ~= input.token then
  return 0
end
cancel_timers(input.name .. ' ' .. run.id, 'unlock') -- It was unknown, and has been settled.
if not redis.call('LPOS', keys.lock .. input.name, run.id) then
  redis.call('RPUSH', keys.lock .. input.name, run.id)
  run.locks = run.locks or {}
  table.insert(run.locks, input.name)
end
if not holds_lock(input.name, run.id) then
  release_run(run)
  run.status, run.blocked, run.attempts = 'queued', input.name, run.attempts - 1
  run.suspended, run.token = input.token, nil
end
save_run(run)
return run.blocked and 0 or 1

-- Ends an attempt without ending its run: the run waits for a Zap, or is queued again later.
-- Invariant: only the attempt that holds the run can do so. Returns 1 if the run goes on.

use_reserve()
local run = load_run(input.id)
if not run then
  return 0
end
if run.suspended == input.token then
  return 1
end
if run.status ~= 'running' or run.token ~= input.token then
  return 0
end
release_run(run)
run.suspended, run.token, run.attempts = input.token, nil, input.attempts
run.doubtful, run.publish = run.doubtful or input.doubtful, true
if input.delay_ms then
  if now + input.delay_ms >= run.expires then
    set_expiry(run, now + input.delay_ms + run.timeout_ms)
  end
  queue_run(run, input.delay_ms)
else
  run.status = 'waiting'
end
save_run(run)
return 1

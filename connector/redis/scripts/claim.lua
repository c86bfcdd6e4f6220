-- Lets `check_status` wait for a run or take its result. Invariant: a run that belongs to a call is
-- given to no other call. Returns a decision as `admit` does.

use_reserve()
if input.context then
  local _, requests = touch_call(input.context, 1)
  if requests > $max_requests then
    return {'ignore', 'too_many'}
  end
end
local run = load_run(input.id)
local foreign = run and run.ledger and input.context and input.context.ledger ~= run.ledger
if not run or foreign or not run.expects then
  return {'refuse', 'no_such_run'}
end
local decision = join_or_claim(run, input.wait_ms, 'check_status')
return {decision or 'done', save_run(run)}

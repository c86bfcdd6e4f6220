-- Lets `check_status` wait for a run or take its result. Invariant: a run that belongs to a call is
-- given to no other call. Returns a verdict as `admit` does.
use_reserve()
if input.context then
  local _, requests = touch_call(input.context, {'check_status'})
  if requests > settings.max_requests then
    return {'ignore', 'too_many'}
  end
end

local run = load_run(input.id)
if not run then
  return {'archived', input.id}
end
if not run.expects or (run.ledger and input.context and input.context.ledger ~= run.ledger) then
  return {'refuse', 'no_such_run'}
end
local verdict = join_or_claim(run, input.wait_ms, 'check_status')
return {verdict or 'done', save_run(run)}

-- Notes that a person has dealt with a run's `failure`, or rung back its `caller`, or both.
-- Returns the record, or nothing if Redis lacks it.
local run = load_run(input.id)
if not run then
  return false
end
if input.failure and (run.status == 'failed' or run.status == 'partial') then
  forget_values(run)
  forget_stop(run)
  run.dismissed = true
end
run.rung_back = input.caller or run.rung_back
return save_run(run)

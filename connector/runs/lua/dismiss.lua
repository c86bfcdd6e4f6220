-- Notes that a person has dealt with a failed run or an unheard result, which may then be trimmed.
-- Returns the record, or nothing if Redis lacks it.
local run = load_run(input.id)
if not run then
  return false
end
if run.status == 'partial' then
  forget_values(run)
end
run.dismissed = true
return save_run(run)

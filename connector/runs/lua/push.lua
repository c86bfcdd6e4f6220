-- Brackets the push of a late result. Invariant: it is pushed at most once, and never after it was
-- heard another way. `step` is "begin", "done" or "failed". "begin" returns the record and the
-- call's control URL.

use_reserve()
local run = load_run(input.id)
if not run then
  return false
end
if input.step == 'begin' then
  if run.heard ~= 'no' and not (run.heard == 'pushing' and run.pusher == input.token) then
    return false
  end
  run.heard, run.pusher = 'pushing', input.token
  return {save_run(run), redis.call('HGET', keys.ledger .. run.ledger, 'control')}
end
if run.heard == 'pushing' and run.pusher == input.token then
  if input.step == 'done' then
    mark_heard(run, 'push')
    run.told = run.told or {}
    table.insert(run.told, input.told)
  else
    mark_unheard(run)
  end
  save_run(run)
end
return false

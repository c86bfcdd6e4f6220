-- Brings a run back from SQL so that it can be changed. Invariant: a record in Redis is never
-- replaced. One that SQL shows as unfinished was lost with Redis's data, and is not run again.
use_reserve()
local run = cjson.decode(input.record)
if redis.call('SET', keys.run .. run.id, input.record, 'NX', 'PX', settings.linger_ms) then
  if UNFINISHED[run.status] then
    run.doubtful = run.kind == 'action' -- It may have been performed after SQL last heard of it.
    forget_values(run) -- Its steps may have come further too.
    abandon_run(run, 'forgotten')
  elseif UNTOLD[run.heard] then
    mark_unheard(run)
    save_run(run)
  end
end
return 1

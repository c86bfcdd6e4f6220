-- Asks for a run's or a call's record when it is finished. Invariant: whichever comes first, the end
-- or this request, the record is posted once. Returns 0 if there is no such record.

local type_name, record
if string.sub(input.subject, 1, 4) == 'run_' then
  local run, raw = load_run(input.subject)
  if not run or run.status == 'refused' then
    return 0
  end
  type_name, record = 'run.' .. run.status, not UNFINISHED[run.status] and raw
else
  local fields = fields_of('$call' .. input.subject)
  if not fields.created then
    return 0
  end
  type_name, record = 'call.ended', fields.closed and cjson.encode(fields)
end
if call('SET', '$idempotency' .. input.id, 1, 'NX', 'EX', 2 * 86400) then
  call('HSET', '$callbacks' .. input.subject, input.id, input.callback)
  if record then
    call_back(type_name, input.subject, record)
  end
end
return 1

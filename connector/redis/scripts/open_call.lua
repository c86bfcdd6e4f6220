-- Stores a call to be dialled, with the run that dials it and its idempotency key.
-- Invariant: there is never one of the three without the others. Returns a decision and a call id.

local id, fields, run = input.id, input.fields, input.run
local key = '$call' .. id
if call('EXISTS', key) == 1 then
  return {'new', id}
end
local earlier = input.idempotency_key and call('GET', '$idempotency' .. input.idempotency_key)
local was = earlier and fields_of('$call' .. earlier) or {}
-- A dial that surely rang nobody may be made again, as a failed run may.
local never_placed = was.outcome == 'failed' and not was.ledger and was.end_reason ~= 'cancelled'
if was.fingerprint and not never_placed then
  return {was.fingerprint == fields.fingerprint and 'repeat' or 'conflict', earlier}
end
if input.full then
  return {'full', id}
end

call('HSET', key, 'created', now_text, 'seen', now_text, 'watched', 1, 'held', 1, 'dial', run.id)
for name, value in pairs(fields) do
  call('HSET', key, name, value)
end
list_call(id, fields.caller)
if fields.reference_key then
  call('ZADD', '$calls_by_reference', 0, fields.reference_key .. ' ' .. now_text .. ' ' .. id)
end
if input.idempotency_key then
  call('SET', '$idempotency' .. input.idempotency_key, id, 'PX', REMEMBERED_MS)
  call('HSET', key, 'keep_until', now + REMEMBERED_MS)
end

call('RPUSH', '$call_runs' .. id, run.id)
run.status = nil
set_expiry(run, now + input.delay_ms + run.timeout_ms)
queue_run(run, input.delay_ms)
save_run(run)
return {'new', id}

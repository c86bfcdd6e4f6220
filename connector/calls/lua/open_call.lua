-- Stores a call to be dialled, with the run that dials it and its idempotency key.
-- Invariant: there is never one of the three without the others. A key that already names a call
-- is taken over only when `replaces` names that call. Returns a verdict and a call id.
local id, run = input.id, input.run
local key = keys.call .. id
if redis.call('EXISTS', key) == 1 then
  return {'new', id}
end

local earlier = recall_key(input.idempotency_key)
if earlier and earlier ~= input.replaces then
  return {'earlier', earlier}
end
if input.full then
  return {'full', id}
end

redis.call('HSET', key, 'created', now_text, 'seen', now_text, 'watched', 1, 'dial', run.id,
  'unsent', 1)
for name, value in pairs(input.fields) do
  redis.call('HSET', key, name, value)
end
if input.idempotency_key then
  redis.call('HSET', key, 'key_expires', remember_key(input.idempotency_key, id))
end
advance_call(id, input.delay_ms > 0 and 'scheduled' or 'dialling')
-- At once, so that a list sees the line as taken before a worker has come to the call.
if input.line and input.delay_ms == 0 and (not input.fields.contact or spare_lines(input.line) > 0)
then
  take_line(id, input.line.pool)
end

add_to_call(id, run.id)
set_expiry(run, now + input.delay_ms + run.timeout_ms)
queue_run(run, input.delay_ms)
save_run(run)
return {'new', id}

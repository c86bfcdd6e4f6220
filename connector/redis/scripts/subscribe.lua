-- Stores a subscription. Invariant: a tool has at most one Zap, and the same request twice makes one
-- subscription. Returns "new", "same" or "taken", and the subscription that it speaks of.

local wanted = cjson.decode(input.subscription)
local key = input.idempotency_key and '$idempotency' .. input.idempotency_key
local earlier = call('HGET', '$subscriptions', key and call('GET', key) or wanted.id)
if earlier then
  return {'same', earlier}
end
if input.exclusive then
  local holder = call('SRANDMEMBER', '$listeners' .. input.exclusive)
  if holder then
    local raw = call('HGET', '$subscriptions', holder)
    return {cjson.decode(raw).url == wanted.url and 'same' or 'taken', raw}
  end
end
call('HSET', '$subscriptions', wanted.id, input.subscription)
for _, topic in ipairs(wanted.topics) do
  call('SADD', '$listeners' .. topic, wanted.id)
end
if key then
  call('SET', key, wanted.id, 'EX', 2 * 86400)
end
return {'new', input.subscription}

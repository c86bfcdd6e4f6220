-- Ends a subscription, and drops a batch of its deliveries. Invariant: nothing new is posted to it
-- from the first step on. Returns whether it existed, and how many deliveries are left to drop.

use_reserve()
local raw = call('HGET', '$subscriptions', input.id)
if raw then
  for _, topic in ipairs(cjson.decode(raw).topics) do
    call('SREM', '$listeners' .. topic, input.id)
  end
  call('HDEL', '$subscriptions', input.id)
end
call('DEL', '$outbox' .. input.id, '$lane' .. input.id)
cancel_timers(input.id, 'dispatch')
for _, id in ipairs(call('ZRANGE', '$deliveries' .. input.id, 0, 499)) do
  local delivery = load_delivery(id)
  grow_history(-(delivery.bytes or 0))
  drop_delivery(delivery)
end
return {raw and 1 or 0, call('ZCARD', '$deliveries' .. input.id)}

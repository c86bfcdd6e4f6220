-- Sends a delivery again, under the same event id. Invariant: one in flight is left alone.
-- Returns 0 if there is nothing to send.

local delivery = load_delivery(input.id)
if not delivery or (delivery.group == 'callbacks' and not delivery.callback) then
  return 0
end
if delivery.status ~= 'sending' then
  if delivery.status ~= 'pending' then
    delivery.since, delivery.tries = now, 0
  end
  call('ZREM', '${deliveries}dead', delivery.id)
  post(delivery, now)
end
return 1

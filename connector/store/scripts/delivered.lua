-- Records one attempt at a delivery, and frees its place in the lane.
-- Invariant: a delivery that failed is retried or kept as dead; it is never dropped.

local MOST_ATTEMPTS_KEPT = 12
local CATCH_UP_MS = 30000

use_reserve()
local delivery = load_delivery(input.id)
if not delivery or delivery.status ~= 'sending' or delivery.tries ~= input.tries then
  return 0
end
local lane = '$lane' .. delivery.lane
call('HINCRBY', lane, 'flying', -1)
delivery.tries = delivery.tries + 1
delivery.attempts = delivery.attempts or {}
delivery.attempts[math.min(#delivery.attempts + 1, MOST_ATTEMPTS_KEPT)] = input.attempt

if input.ok then
  delivery.status, delivery.callback = 'delivered', nil
  if not delivery.bytes then
    delivery.bytes = delivery.size
    archive(delivery.id, delivery.bytes)
  end
  save_delivery(delivery)
  -- A receiver that is back gets what it missed now, not at each delivery's next retry.
  local was_down = call('HSET', lane, 'healthy', 1) == 1 and call('HEXISTS', lane, 'failed') == 1
  if was_down and tonumber(call('HGET', lane, 'caught_up') or 0) < now - CATCH_UP_MS then
    local outbox = '$outbox' .. delivery.lane
    call('ZUNIONSTORE', outbox, 1, outbox, 'WEIGHTS', 0)
    call('HSET', lane, 'caught_up', now)
  end
else
  call('HDEL', lane, 'healthy')
  call('HSET', lane, 'failed', now)
  if input.retry_ms then
    post(delivery, now + input.retry_ms)
  else
    delivery.status = 'dead'
    save_delivery(delivery)
    call('ZADD', '${deliveries}dead', 0, delivery.id)
    set_timer('forget', delivery.id, now + $history_ms)
  end
end

if delivery.group == 'callbacks' and delivery.status ~= 'pending' then
  call('DEL', lane)
else
  dispatch(delivery.lane)
end
return 1

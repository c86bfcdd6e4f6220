-- Records one attempt at a delivery, and frees its place in the lane.
-- Invariant: a delivery that failed is retried or kept as dead; it leaves only as history does.

local MOST_ATTEMPTS_KEPT = 12
local CATCH_UP_MS = 30000
local MOST_GIVEN_UP = 200

local function close(delivery, status)
  delivery.status = status
  if status == 'dead' then
    call('ZADD', '${deliveries}dead', 0, delivery.id)
  end
  if not delivery.bytes then
    delivery.bytes = delivery.size
    archive(delivery.id, delivery.bytes)
  end
  save_delivery(delivery)
end

-- A receiver that hangs is tried more slowly than events come. Without this, its backlog would grow
-- until Redis was full.
local function give_up_overdue(outbox)
  for _, id in ipairs(call('ZRANGEBYSCORE', outbox, '-inf', now, 'LIMIT', 0, MOST_GIVEN_UP)) do
    local waiting = load_delivery(id)
    if waiting.since < now - input.retry_for_ms then
      call('ZREM', outbox, id)
      close(waiting, 'dead')
    end
  end
end

use_reserve()
local delivery = load_delivery(input.id)
if not delivery or delivery.status ~= 'sending' or delivery.tries ~= input.tries then
  return 0
end
local lane, outbox = '$lane' .. delivery.lane, '$outbox' .. delivery.lane
call('HINCRBY', lane, 'flying', -1)
delivery.tries = delivery.tries + 1
delivery.attempts = delivery.attempts or {}
delivery.attempts[math.min(#delivery.attempts + 1, MOST_ATTEMPTS_KEPT)] = input.attempt

if input.ok then
  delivery.callback = nil
  close(delivery, 'delivered')
  -- A receiver that is back gets what it missed now, not at each delivery's next retry.
  call('HSET', lane, 'healthy', 1)
  local was_down = call('HDEL', lane, 'failing_since') == 1
  if was_down and tonumber(call('HGET', lane, 'caught_up') or 0) < now - CATCH_UP_MS then
    call('ZUNIONSTORE', outbox, 1, outbox, 'WEIGHTS', 0)
    call('HSET', lane, 'caught_up', now)
  end
else
  call('HDEL', lane, 'healthy')
  call('HSETNX', lane, 'failing_since', now)
  if tonumber(call('HGET', lane, 'failing_since')) < now - input.retry_for_ms then
    give_up_overdue(outbox)
  end
  if input.retry_ms then
    post(delivery, now + input.retry_ms)
  else
    close(delivery, 'dead')
  end
end

if delivery.group == 'callbacks' and delivery.status ~= 'pending' then
  call('DEL', lane)
else
  dispatch(delivery.lane)
end
return 1

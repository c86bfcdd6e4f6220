-- Events and their deliveries. A delivery is always in exactly one place: its lane's outbox, in
-- flight as an RQ job, or finished. A lane is one subscription or one callback, and it has few
-- deliveries in flight, so a receiver that hangs holds up no other.

local IN_FLIGHT = 4
local PACE_BURST_MS = 120
local SHARED_INTERVAL_MS = 40  -- Zapier refuses more than 30 hooks a second for a whole account.
local DELIVERY_BYTES = 900

local function load_delivery(id)
  local raw = call('GET', '$delivery' .. id)
  return raw and cjson.decode(raw)
end

local function save_delivery(delivery)
  call('SET', '$delivery' .. delivery.id, cjson.encode(delivery))
end

-- Lanes that share a limit book one turn each, so one's backlog cannot keep the others waiting.
local function book_turn(pace, lane)
  local turn = tonumber(call('HGET', '$lane' .. lane, 'turn'))
  if not turn then
    turn = math.max(tonumber(call('GET', '$pace' .. pace) or 0), now)
    call('SET', '$pace' .. pace, turn + SHARED_INTERVAL_MS, 'PXAT', turn + 1000)
    call('HSET', '$lane' .. lane, 'turn', turn)
  end
  return turn
end

local function has_room(delivery, lane)
  local next_free = math.max(tonumber(call('HGET', '$lane' .. lane, 'next_free') or 0), now)
  local due = next_free
  if due <= now + PACE_BURST_MS and delivery.pace ~= lane then
    due = book_turn(delivery.pace, lane)
  end
  if due > now + PACE_BURST_MS then
    set_timer('dispatch', lane, due - PACE_BURST_MS)
    return false
  end
  call('HDEL', '$lane' .. lane, 'turn')
  call('HSET', '$lane' .. lane, 'next_free', next_free + delivery.interval_ms)
  return true
end

local function dispatch(lane)
  local state = call('HMGET', '$lane' .. lane, 'flying', 'healthy')
  for _ = tonumber(state[1] or 0) + 1, state[2] and IN_FLIGHT or 1 do
    local head = call('ZRANGE', '$outbox' .. lane, 0, 0, 'WITHSCORES')
    if not head[1] then
      return
    end
    if tonumber(head[2]) > now then
      return set_timer('dispatch', lane, head[2])
    end
    local delivery = load_delivery(head[1])
    if not has_room(delivery, lane) then
      return
    end
    delivery.status = 'sending'
    save_delivery(delivery)
    call('ZREM', '$outbox' .. lane, delivery.id)
    call('HINCRBY', '$lane' .. lane, 'flying', 1)
    enqueue('deliveries', 'deliver', delivery.id)
  end
end

function on_timer.dispatch(lane)
  dispatch(lane)
end

local function post(delivery, at)
  delivery.status = 'pending'
  save_delivery(delivery)
  call('ZADD', '$outbox' .. delivery.lane, at, delivery.id)
  dispatch(delivery.lane)
end

local function drop_delivery(delivery)
  call('DEL', '$delivery' .. delivery.id)
  call('ZREM', '$deliveries' .. delivery.group, delivery.id)
  call('ZREM', '${deliveries}dead', delivery.id)
  if call('HINCRBY', '$payload' .. delivery.event, 'users', -1) <= 0 then
    call('DEL', '$payload' .. delivery.event)
  end
end

function on_trim.dlv(id)
  local delivery = load_delivery(id)
  if not delivery then
    return 0
  end
  local bytes = delivery.bytes or 0
  if delivery.status == 'delivered' or delivery.status == 'dead' then
    drop_delivery(delivery)
  else
    delivery.bytes = nil
    save_delivery(delivery)
  end
  return bytes
end

local function event_id(type, subject)
  return 'evt_' .. now_text .. '_' .. string.gsub(type, '%.', '-') .. '_' .. subject
end

-- `targets` are subscriptions and callbacks, as JSON. They share one copy of the record.
local function send_to(targets, event, record)
  call('HSET', '$payload' .. event, 'record', record)
  for _, raw in ipairs(targets) do
    local target = cjson.decode(raw)
    local id = 'dlv_' .. string.sub(event, 5) .. '_' .. target.id
    local delivery = {
      id = id, event = event, lane = target.id, group = target.id, since = now, tries = 0,
      pace = target.pace, interval_ms = target.interval_ms, size = DELIVERY_BYTES + #record,
    }
    if target.subject then
      delivery.group, delivery.callback = 'callbacks', raw
    end
    if call('ZADD', '$deliveries' .. delivery.group, 0, id) == 1 then
      call('HINCRBY', '$payload' .. event, 'users', 1)
      post(delivery, now)
    end
  end
end

local listeners = {}

local function listeners_of(type, tool)
  local narrowed = type .. ':' .. (tool or '')
  if not listeners[narrowed] then
    local ids = call('SUNION', '$listeners' .. type, '$listeners' .. narrowed)
    listeners[narrowed] = ids[1] and call('HMGET', '$subscriptions', unpack(ids)) or ids
  end
  return listeners[narrowed]
end

-- `record` is the subject's stored form as JSON, or a function that returns it.
local function emit(type_name, subject, tool, record)
  local event = event_id(type_name, subject)
  gather('ZADD', '$events', event)
  local targets = listeners_of(type_name, tool)
  if targets[1] then
    send_to(targets, event, type(record) == 'function' and record() or record)
  end
end

local function call_back(type_name, subject, record)
  local targets = call('HVALS', '$callbacks' .. subject)
  if targets[1] then
    call('DEL', '$callbacks' .. subject)
    send_to(targets, event_id(type_name, subject), record)
  end
end

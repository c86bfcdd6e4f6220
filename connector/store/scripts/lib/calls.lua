-- Call records. A call is created by the first thing heard of it, and closed once: `closed` is set
-- in the step that emits call.ended. `ended` says only that the conversation is over.
-- A call that was dialled or reported is `watched`: it has a timer of its own, and while it is open
-- it is `held` out of history's reach. The hash holds no secret, because events copy it whole.

local CALL_OVERHEAD = 900
local REMEMBERED_MS = 2 * 86400000  -- For idempotency keys, and for a platform's late repeats.
local ASK_AGAIN_MS = 300000  -- In case the job that asks the platform never reports back.
local MOST_SWEPT = 100

local function keep_for_call(key, extra_ms)
  local wanted = $call_idle_ms + (extra_ms or 0)
  if call('PTTL', key) < wanted then
    call('PEXPIRE', key, wanted)
  end
end

local function keep_control(ledger, url)
  call('HSET', '$ledger' .. ledger, 'control', url)
  keep_for_call('$ledger' .. ledger)
end

local function list_call(id, caller)
  gather('ZADD', '$calls', now_text .. ' ' .. id)
  if caller then
    gather('ZADD', '$calls_by_number', caller .. ' ' .. now_text .. ' ' .. id)
  end
  count('calls')
end

local function unlist_call(id, created, caller, reference_key)
  local entry = created .. ' ' .. id
  gather('ZREM', '$calls', entry)
  if caller and caller ~= '' then
    gather('ZREM', '$calls_by_number', caller .. ' ' .. entry)
  end
  if reference_key then
    gather('ZREM', '$calls_by_reference', reference_key .. ' ' .. entry)
  end
end

local function call_snapshot(id)
  local record = fields_of('$call' .. id)
  record.runs = table.concat(call('LRANGE', '$call_runs' .. id, 0, -1), ' ')
  return cjson.encode(record)
end

local function announce_call(id)
  local key = '$call' .. id
  if call('HEXISTS', key, 'closed') == 0 and call('HSETNX', key, 'announced', now_text) == 1 then
    emit('call.started', id, nil, function() return call_snapshot(id) end)
  end
end

-- The first tool request of a call that was dialled or reported, or the first since it was closed.
local function resume_call(id, key)
  local presumed, trimmed = unpack(call('HMGET', key, 'presumed', 'trimmed'))
  if presumed then
    call('HDEL', key, 'ended')
  end
  if trimmed then
    call('PERSIST', key)
    call('HDEL', key, 'trimmed')
    archive(id, CALL_OVERHEAD)
  end
  announce_call(id)
end

local sweep_is_set, starts_are_wanted

-- Notes a tool request. `seen` has the call's `ledger`, `platform`, `id`, `caller` and `control`.
-- Returns the record's id, and how many requests the call has now made.
local function touch_call(seen, requests)
  local alias = call('GET', '$call_alias' .. seen.ledger)
  local id = alias or 'call_' .. seen.ledger
  local key = '$call' .. id
  local total = call('HINCRBY', key, 'requests', requests)
  if total == requests and call('HSETNX', key, 'created', now_text) == 1 then
    call('HSET', key, 'platform', seen.platform, 'platform_id', seen.id, 'ledger', seen.ledger,
      'caller', seen.caller or '', 'seen', now_text)
    list_call(id, seen.caller)
    archive(id, CALL_OVERHEAD)
    if not sweep_is_set then
      call('ZADD', '$timers', 'NX', now + $call_idle_ms, 'sweep calls')
      sweep_is_set = true
      starts_are_wanted = call('EXISTS', '${listeners}call.started') == 1
    end
    if alias then
      call('HSET', key, 'ended', now_text, 'closed', now_text)  -- It had ended, and was trimmed.
    elseif starts_are_wanted then
      announce_call(id)
    end
  else
    call('HSET', key, 'seen', now_text)
    if total == requests then
      resume_call(id, key)
    end
  end
  if seen.control then
    keep_control(seen.ledger, seen.control)
  end
  return id, total
end

-- Once a call is over its results cannot be heard, and its real values are not needed.
local function close_conversation(id, ledger)
  for _, run_id in ipairs(call('LRANGE', '$call_runs' .. id, 0, -1)) do
    give_up_telling(run_id)
  end
  call('DEL', '$memory' .. ledger)
  call('HDEL', '$ledger' .. ledger, 'control')
end

local function end_conversation(id)
  if call('HSETNX', '$call' .. id, 'ended', now_text) == 1 then
    close_conversation(id, call('HGET', '$call' .. id, 'ledger') or id)
  end
end

-- Counts a closed call's text towards history.
local function weigh_call(id)
  local record, bytes = fields_of('$call' .. id), 0
  for name, value in pairs(record) do
    bytes = bytes + #name + #value
  end
  grow_history(bytes - (record.bytes or 0))
  call('HSET', '$call' .. id, 'bytes', bytes)
end

-- `outcome` and `reason` are for a call whose end the platform did not report.
local function close_call(id, outcome, reason)
  local key = '$call' .. id
  if call('HSETNX', key, 'closed', now_text) == 0 then
    return
  end
  if outcome then
    call('HSET', key, 'outcome', outcome, 'end_reason', reason)
  end
  end_conversation(id)
  call('DEL', '$memory' .. id, '$ledger' .. id)
  cancel_timers(id, 'call')
  call('HSET', key, 'runs', table.concat(call('LRANGE', '$call_runs' .. id, 0, -1), ' '))
  if call('HDEL', key, 'held') == 1 then
    archive(id, CALL_OVERHEAD)
  end
  weigh_call(id)
  local record = cjson.encode(fields_of(key))
  emit('call.ended', id, nil, record)
  call_back('call.ended', id, record)
end

-- When a call is closed if no more is heard of it, and whether the platform is asked first.
local function patience(id)
  local seen, close_by, asks, final = unpack(
    call('HMGET', '$call' .. id, 'seen', 'close_by', 'asks', 'final'))
  return tonumber(close_by or seen + $call_idle_ms), asks and not final
end

local function stop_waiting(id)
  local key = '$call' .. id
  local ended, connected, ledger, seen = unpack(
    call('HMGET', key, 'ended', 'connected', 'ledger', 'seen'))
  if connected then
    announce_call(id)
  end
  if ended then
    return close_call(id)
  end
  -- Without a count of requests, the next one takes the way of `resume_call`.
  call('HDEL', key, 'requests')
  call('HSET', key, 'presumed', 1, 'ended_at', seen)
  close_call(id, 'unknown', ledger and 'idle' or 'dial_unconfirmed')
end

function on_timer.call(id)
  local created, closed = unpack(call('HMGET', '$call' .. id, 'created', 'closed'))
  if closed or not created then
    return
  end
  local deadline, asks = patience(id)
  if asks then
    enqueue('background', 'check_call', id)
    set_timer('call', id, now + ASK_AGAIN_MS)
  elseif deadline > now then
    set_timer('call', id, deadline)
  else
    stop_waiting(id)
  end
end

-- Calls known only from their tools share one timer, which follows the list of calls an idle time
-- behind its head. So a new call costs no timer, and one that is trimmed first costs nothing.
function on_timer.sweep()
  local swept = call('GET', '$calls_swept')
  local entries = call('ZRANGEBYLEX', '$calls', swept and '(' .. swept or '-', '+',
    'LIMIT', 0, MOST_SWEPT)
  local again = #entries == MOST_SWEPT and now
  for _, entry in ipairs(entries) do
    local created, id = string.match(entry, '(%d+) (.+)')
    if created + $call_idle_ms > now then
      again = created + $call_idle_ms
      break
    end
    if call('HEXISTS', '$call' .. id, 'watched') == 0 then
      on_timer.call(id)
    end
    swept = entry
  end
  if again then
    set_timer('sweep', 'calls', again)
  end
  if swept then
    call('SET', '$calls_swept', swept)
  end
end

-- After news of a watched call: closes it if nothing is left to wait for, or sets its timer.
local function review_call(id, poll_ms)
  local closed, asked, polls = unpack(call('HMGET', '$call' .. id, 'closed', 'asked', 'polls'))
  if closed then
    return weigh_call(id)
  end
  local deadline, asks = patience(id)
  if deadline <= (asks and tonumber(asked or 0) or now) then
    stop_waiting(id)
  elseif asks then
    set_timer('call', id, math.min(deadline, now + poll_ms * math.min(2 ^ (polls or 0), 10)))
  else
    set_timer('call', id, deadline)
  end
end

-- What a call keeps for itself when it takes over the record of another.
local NOT_ADOPTED = {closed = true, held = true, bytes = true, runs = true, presumed = true}

-- A tool request or an event can outrun the dial's reply, and so make a second record of the call.
local function adopt_call(id, other)
  local record = fields_of('$call' .. other)
  if not record.created then
    return
  end
  for name, value in pairs(record) do
    if not NOT_ADOPTED[name] then
      call('HSETNX', '$call' .. id, name, value)
    end
  end
  for _, run_id in ipairs(call('LRANGE', '$call_runs' .. other, 0, -1)) do
    call('RPUSH', '$call_runs' .. id, run_id)
    local run = load_run(run_id)
    if run then
      run.call = id
      save_run(run)
    end
  end
  for name, callback in pairs(fields_of('$callbacks' .. other)) do
    local target = cjson.decode(callback)
    target.subject = id
    call('HSET', '$callbacks' .. id, name, cjson.encode(target))
  end
  grow_history(-(record.bytes or 0))
  unlist_call(other, record.created, record.caller)
  cancel_timers(other, 'call')
  call('DEL', '$call' .. other, '$call_runs' .. other, '$callbacks' .. other)
end

-- Joins a call that we dialled to the platform's id for it. Until now its variables were kept under
-- its own id; from now on its tools find them.
local function bind_call(id, vendor)
  local key = '$call' .. id
  call('SET', '$call_alias' .. vendor.ledger, id)
  call('HDEL', key, 'close_by')
  call('HSET', key, 'platform_id', vendor.id, 'ledger', vendor.ledger, 'seen', now_text)
  if vendor.asks then
    call('HSET', key, 'asks', now_text)
  end
  adopt_call(id, 'call_' .. vendor.ledger)
  if call('HEXISTS', key, 'final') == 1 then
    call('HSET', key, 'close_by', now_text)
  end
  if call('HEXISTS', key, 'ended') == 0 then
    for _, prefix in ipairs({'$memory', '$ledger'}) do
      for name, value in pairs(fields_of(prefix .. id)) do
        call('HSETNX', prefix .. vendor.ledger, name, value)
      end
      keep_for_call(prefix .. vendor.ledger)
    end
  end
  if call('HEXISTS', key, 'connected') == 1 or call('HEXISTS', key, 'requests') == 1 then
    announce_call(id)
  end
end

local ends_are_wanted

function on_trim.call(id)
  local key = '$call' .. id
  local created, caller, closed, watched, announced, seen = unpack(
    call('HMGET', key, 'created', 'caller', 'closed', 'watched', 'announced', 'seen'))
  if not created then
    return CALL_OVERHEAD
  end
  if not closed then
    ends_are_wanted = ends_are_wanted or call('EXISTS', '${listeners}call.ended')
    if watched or announced or ends_are_wanted == 1 or call('EXISTS', '$callbacks' .. id) == 1 then
      call('HSET', key, 'held', 1)
      return CALL_OVERHEAD
    end
    if seen ~= created then
      gather('ZREM', '$timers', 'call ' .. id)
    end
    call('DEL', key, '$call_runs' .. id)
    unlist_call(id, created, caller)
    return CALL_OVERHEAD
  end

  local bytes, ledger, reference_key, keep_until = unpack(
    call('HMGET', key, 'bytes', 'ledger', 'reference_key', 'keep_until'))
  unlist_call(id, created, caller, reference_key)
  call('DEL', '$call_runs' .. id)
  if watched and ledger then
    -- An alias that leads to no record says that the call has ended already.
    call('SET', '$call_alias' .. ledger, id, 'PX', REMEMBERED_MS)
  end
  if tonumber(keep_until or 0) > now then
    call('HDEL', key, 'transcript', 'variables', 'requests', 'bytes')
    call('HSET', key, 'trimmed', 1)
    call('PEXPIREAT', key, keep_until)
  else
    call('DEL', key)
  end
  return CALL_OVERHEAD + (bytes or 0)
end

-- A call is closed once: `closed` is set in the step that emits call.ended. `ended` says only that
-- the conversation is over. A call that was dialled or reported is `watched`: it has a timer of its
-- own, and while it is open it is `held` out of history's reach.

local REMEMBERED_MS = 2 * 86400000  -- For idempotency keys, and for a platform's late repeats.
local ASK_AGAIN_MS = 300000  -- In case the job that asks the platform never reports back.
local MOST_SWEPT = 100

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
  local fields = fields_of(key)
  local record = cjson.encode(fields)
  if not TRIALS[fields.platform] then
    emit('call.ended', id, nil, record)
  end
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

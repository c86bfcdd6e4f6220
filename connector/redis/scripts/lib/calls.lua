-- Call records. A call is created by the first thing heard of it. The hash holds no secret, because
-- events copy it whole.

local CALL_OVERHEAD = 900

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

-- Trying a tool makes a call too, and no Zap should write that one into a CRM.
local TRIALS = {console = true, cli = true}

local function announce_call(id)
  local key = '$call' .. id
  local closed, platform = unpack(call('HMGET', key, 'closed', 'platform'))
  if not closed and not TRIALS[platform] and call('HSETNX', key, 'announced', now_text) == 1 then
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

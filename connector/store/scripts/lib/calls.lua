-- Call records. A call is created by the first thing heard of it.

local CALL_OVERHEAD = 900

local function keep_for_call(key, extra_ms)
  local wanted = $call_idle_ms + (extra_ms or 0)
  if call('PTTL', key) < wanted then
    call('PEXPIRE', key, wanted)
  end
end

-- Notes a tool request. `seen` has the call's `ledger`, `platform`, `id`, `caller` and `control`.
-- Returns the record's id, and how many requests the call has now made.
local function touch_call(seen, requests)
  local id = call('GET', '$call_alias' .. seen.ledger) or 'call_' .. seen.ledger
  local key = '$call' .. id
  local total = call('HINCRBY', key, 'requests', requests)
  if total == requests and call('HSETNX', key, 'created', now_text) == 1 then
    call('HSET', key, 'platform', seen.platform, 'platform_id', seen.id, 'ledger', seen.ledger,
      'caller', seen.caller or '', 'seen', now_text)
    gather('ZADD', '$calls', now_text .. ' ' .. id)
    if seen.caller then
      gather('ZADD', '$calls_by_number', seen.caller .. ' ' .. now_text .. ' ' .. id)
    end
    archive(id, CALL_OVERHEAD)
    count('calls')
  else
    call('HSET', key, 'seen', now_text)
  end
  if seen.control then
    call('HSET', '$ledger' .. seen.ledger, 'control', seen.control)
    keep_for_call('$ledger' .. seen.ledger)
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

function on_trim.call(id)
  local created, caller = unpack(call('HMGET', '$call' .. id, 'created', 'caller'))
  if created then
    call('DEL', '$call' .. id, '$call_runs' .. id)
    gather('ZREM', '$calls', created .. ' ' .. id)
    gather('ZREM', '$calls_by_number', caller .. ' ' .. created .. ' ' .. id)
  end
  return CALL_OVERHEAD
end

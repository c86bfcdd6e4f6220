-- A call that we dialled has one record, whichever news of it comes first.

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

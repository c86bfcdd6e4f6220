-- A call that we dialled has one record, whichever news of it comes first.

-- What a call does not take over from the record that it adopts.
local NOT_ADOPTED = {state = true, closed = true, ended = true, presumed = true}

-- A tool request or an event can outrun the dial's reply, and so make a second record of the call.
local function adopt_call(id, other)
  free_line(other)
  local record = fields_of(keys.call .. other)
  if not record.created then
    return
  end
  for name, value in pairs(record) do
    if not NOT_ADOPTED[name] then
      redis.call('HSETNX', keys.call .. id, name, value)
    end
  end
  for _, run_id in ipairs(redis.call('LRANGE', keys.call_runs .. other, 0, -1)) do
    add_to_call(id, run_id)
    local run = load_run(run_id)
    if run then
      run.call = id
      save_run(run)
    end
  end
  if record.ended and not record.presumed then
    end_conversation(id)
  end
  cancel_timers(other, 'call')
  redis.call('DEL', keys.call .. other, keys.call_runs .. other)
end

local function copy_to_ledger(prefix, id, ledger_id)
  for name, value in pairs(fields_of(prefix .. id)) do
    redis.call('HSETNX', prefix .. ledger_id, name, value)
  end
  keep_at_least(prefix .. ledger_id, redis.call('PTTL', prefix .. id))
end

-- Joins a call that we dialled to the platform's id for it. Until now its variables were kept under
-- its own id; from now on its tools find them.
local function bind_call(id, vendor)
  local key = keys.call .. id
  if redis.call('HEXISTS', key, 'presumed') == 1 then
    reopen_call(id)
  end
  advance_call(id, 'dialling')
  redis.call('SET', keys.call_alias .. vendor.ledger, id)
  redis.call('HDEL', key, 'close_by', 'unsent')
  redis.call('HSET', key, 'platform_id', vendor.id, 'ledger', vendor.ledger, 'seen', now_text,
    'bound', now_text)
  if vendor.asks then
    redis.call('HSET', key, 'asks', now_text)
  end
  adopt_call(id, 'call_' .. vendor.ledger)
  if redis.call('HEXISTS', key, 'final') == 1 then
    redis.call('HSET', key, 'close_by', now_text)
  end

  copy_to_ledger(keys.call_secrets, id, vendor.ledger)
  if not is_over(id) then
    copy_to_ledger(keys.variables, id, vendor.ledger)
    copy_to_ledger(keys.ledger, id, vendor.ledger)
    redis.call('HSET', keys.ledger .. vendor.ledger, 'dialled', redis.call('HGET', key, 'to'))
    keep_for_call(keys.ledger .. vendor.ledger)
  end
  local connected, requests = unpack(redis.call('HMGET', key, 'connected', 'requests'))
  if connected or requests then
    announce_call(id)
  end
  save_call(id)
end

-- The platform knows of the call, so a dial that ended unknown did go through.
local function confirm_dial(run_id, outcome)
  local run = load_run(run_id)
  if run and run.status == 'unknown' then
    finish_run(run, {status = 'succeeded', outcome = outcome})
  end
end

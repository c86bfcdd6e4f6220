-- Gives calls a state, a version and a timer. Without `ids` it takes the calls that old processes
-- have created since it last looked. Invariant: a call's state never moves back.
local old = input.old
local OLD_FIELDS = {'bytes', 'held', 'trimmed', 'reference_key', 'keep_until', 'dialling'}

-- Format 1 told a call's state by which fields it had.
local function state_by_fields(record)
  if record.closed then
    return 'ended'
  elseif record.ended then
    return 'analysing'
  elseif record.started_at or record.announced or record.direction ~= 'outbound' then
    return 'in_progress'
  end
  return (record.scheduled and not record.dialling) and 'scheduled' or 'dialling'
end

-- Calls are now found by the tools that they used.
local function note_tools(id)
  for _, run_id in ipairs(redis.call('LRANGE', keys.call_runs .. id, 0, -1)) do
    local run = load_run(run_id)
    if run and not run.follow_up then
      redis.call('HSETNX', keys.call .. id, 'uses ' .. run.tool, 1)
    end
  end
end

local function convert(id)
  local key = keys.call .. id
  local record = fields_of(key)
  if not record.created then
    return
  end
  if record.keep_until then
    redis.call('HSETNX', key, 'key_expires', record.keep_until)
  end
  if input.changed then
    note_tools(id)
  end
  if not advance_call(id, state_by_fields(record)) and input.changed then
    save_call(id)
  end
  -- A dial that is still to be made has its run's timer instead.
  if state_of(id) ~= 'ended' and (record.ledger or record.close_by) then
    local deadline = closing_time(id)
    redis.call('ZADD', keys.timers, 'NX', deadline, timer_name('call', id))
  end
  if record.dial and record.ledger and not is_over(id) then
    redis.call('HSET', keys.ledger .. record.ledger, 'dialled', record.to)
    keep_for_call(keys.ledger .. record.ledger)
  end
  if not input.shared then
    redis.call('HDEL', key, unpack(OLD_FIELDS))
  end
end

use_reserve()
if input.ids then
  for _, id in ipairs(input.ids) do
    convert(id)
  end
  return 1
end

local since = redis.call('HGET', old.progress, 'calls')
if since then
  for _, entry in ipairs(redis.call('ZRANGEBYLEX', old.calls, '[' .. since, '+')) do
    convert(string.match(entry, ' (.+)'))
  end
  redis.call('HSET', old.progress, 'calls', now_text)
end
return 1

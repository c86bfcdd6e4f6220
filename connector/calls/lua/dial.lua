-- The steps of a dial: "hold", "begin", "placed", then "ended" when its run has, or else "cancel".
-- Invariant: once its run is over, a call is closed, or has a timer that will close it.
-- "begin" and "cancel" return whether they were allowed.
use_reserve()
local id = input.id
local key = keys.call .. id
local record = fields_of(key)
if input.step ~= 'cancel' then
  redis.call('SREM', keys.dialling, id)
end
if not record.dial then
  return 0
end

local steps = {}

function steps.hold()
  if record.state == 'dialling' and not record.ledger then
    redis.call('HSET', key, 'state', 'scheduled', 'scheduled', input.scheduled)
    save_call(id)
  end
end

function steps.begin()
  if record.ledger or record.state == 'ended' then
    return 0
  end
  advance_call(id, 'dialling')
  redis.call('SADD', keys.dialling, id)
  keep_at_least(keys.dialling, input.claim_ms)
  for name, forms in pairs(input.variables) do
    set_variable(id, name, forms)
  end
  if input.secrets then
    keep_secrets(id, 'dial', input.secrets)
  end
end

function steps.placed()
  if not record.ledger then
    bind_call(id, input.vendor)
    review_call(id, input.poll_ms)
  end
  if input.control and not is_over(id) then
    keep_control(input.vendor.ledger, input.control)
  end
end

function steps.ended()
  if record.ledger then
    confirm_dial(record.dial, input.confirmed)
  elseif input.failure and record.presumed then
    -- A person has settled the dial, so its key may dial again.
    redis.call('HDEL', key, 'presumed')
    redis.call('HSET', key, 'outcome', 'failed', 'end_reason', input.failure)
    save_call(id)
  elseif input.failure then
    close_call(id, 'failed', input.failure)
  elseif record.state ~= 'ended' then
    redis.call('HSETNX', key, 'close_by', now + input.unknown_ms)
    review_call(id)
  end
end

function steps.cancel()
  local run = load_run(record.dial)
  if record.state == 'ended' then
    return 1
  end
  if record.ledger or not run or run.status ~= 'queued' or run.doubtful then
    return 0
  end
  finish_run(run, {status = 'failed', outcome = input.cancelled, by = 'person'})
  close_call(id, 'failed', 'cancelled')
end

return steps[input.step]() or 1

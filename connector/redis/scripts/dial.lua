-- The steps of a dial: "hold", "begin", "placed", then "ended" when its run has, or else "cancel".
-- Invariant: once its run is over, a call is closed, or has a timer that will close it.
-- "begin" and "cancel" return whether they were allowed.

use_reserve()
local id = input.id
local key = '$call' .. id
local record = fields_of(key)
if not record.dial or record.trimmed then
  return 0
end
local steps = {}

function steps.hold()
  call('HSET', key, 'scheduled', input.scheduled)
  call('HDEL', key, 'dialling')
end

function steps.begin()
  if record.ledger or record.closed then
    return 0
  end
  call('HSET', key, 'dialling', now_text)
  for name, forms in pairs(input.variables) do
    call('HSET', '$memory' .. id, name, forms[1])
    call('HSET', '$ledger' .. id, 'masked ' .. name, forms[2])
  end
  keep_for_call('$memory' .. id)
  keep_for_call('$ledger' .. id)
end

function steps.placed()
  if not record.ledger then
    bind_call(id, input.vendor)
    review_call(id, input.poll_ms)
  end
  if input.control and call('HEXISTS', key, 'ended') == 0 then
    keep_control(input.vendor.ledger, input.control)
  end
end

function steps.ended()
  local run = load_run(record.dial)
  if record.ledger then
    if run and run.status == 'unknown' then
      finish_run(run, 'succeeded', input.confirmed)
    end
  elseif input.failure then
    close_call(id, 'failed', input.failure)
  elseif not record.closed then
    call('HSETNX', key, 'close_by', now + input.unknown_ms)
    review_call(id)
  end
end

function steps.cancel()
  local run = load_run(record.dial)
  if record.closed then
    return 1
  end
  if record.ledger or not run or run.status ~= 'queued' or run.doubtful then
    return 0
  end
  finish_run(run, 'failed', input.cancelled)
  close_call(id, 'failed', 'cancelled')
end

return steps[input.step]() or 1

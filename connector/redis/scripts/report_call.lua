-- Takes in what a platform says of a call, in an event or when asked. Invariant: in whatever order
-- and however often reports come, an earlier stage never overwrites a later one, and the call
-- starts and ends at most once. Returns its id, or nothing for a call that has left history.

local STARTED, ENDED, FINAL = 1, 2, 3
local LONGEST_CALL_MS = 86400000

local vendor, stage = input.vendor, input.stage
local alias = call('GET', '$call_alias' .. vendor.ledger)
local id = alias or 'call_' .. vendor.ledger

if input.echoed and not alias then
  local dial, platform, ledger, trimmed = unpack(
    call('HMGET', '$call' .. input.echoed, 'dial', 'platform', 'ledger', 'trimmed'))
  if dial and platform == input.platform and not ledger and not trimmed then
    id = input.echoed
    use_reserve()
    bind_call(id, vendor)
    local run = load_run(dial)
    if run and run.status == 'unknown' then
      finish_run(run, 'succeeded', input.confirmed)
    end
  end
end

local key = '$call' .. id
local record = fields_of(key)
if record.trimmed or (alias and not record.created) then
  return false
end
if record.created then
  use_reserve()
else
  record.created = now_text
  call('HSET', key, 'created', now_text, 'seen', now_text, 'held', 1, 'platform', input.platform,
    'platform_id', vendor.id, 'ledger', vendor.ledger)
  list_call(id)
  -- It may be a call of ours whose dial has not been answered yet: see `adopt_call`.
  if input.claim_ms and call('EXISTS', '${runs}running:' .. input.dial_tool) == 1 then
    record.claim_by = now + input.claim_ms
    call('HSET', key, 'claim_by', record.claim_by)
  end
end
call('HSET', key, 'watched', 1)
if vendor.asks then
  call('HSETNX', key, 'asks', now_text)
end

local is_newest = stage >= tonumber(record.stage or 0)
for name, value in pairs(input.fields) do
  local is_ours = record.dial and (name == 'to' or name == 'direction')
  call((is_newest and not is_ours) and 'HSET' or 'HSETNX', key, name, value)
end
if is_newest then
  call('HSET', key, 'stage', stage)
end
if input.caller and (record.caller or '') == '' then
  call('HSET', key, 'caller', input.caller)
  call('ZADD', '$calls_by_number', 0, input.caller .. ' ' .. record.created .. ' ' .. id)
end

if input.asked then
  call('HSET', key, 'asked', now_text)
  call('HINCRBY', key, 'polls', 1)
end
-- A platform that shows a call as queued or live for ever does not keep it open for ever.
if not input.asked or (stage == STARTED and now < (record.asks or now) + LONGEST_CALL_MS) then
  call('HSET', key, 'seen', now_text)
end

local claim_by = tonumber(record.claim_by or 0)
if record.dial or claim_by <= now then
  claim_by = 0
end
if input.connected then
  call('HSET', key, 'connected', 1)
  if claim_by == 0 then
    announce_call(id)
  end
end

if stage >= ENDED then
  end_conversation(id)
  call('HDEL', key, 'presumed')
  if stage == FINAL then
    call('HSET', key, 'final', 1, 'close_by', math.max(now, claim_by))
  elseif call('HSETNX', key, 'close_by', now + input.analysis_ms) == 1 then
    call('HDEL', key, 'polls')
  end
elseif record.presumed then
  call('HDEL', key, 'ended')
end
if input.control and call('HEXISTS', key, 'ended') == 0 then
  keep_control(vendor.ledger, input.control)
end
review_call(id, input.ask_now and 0 or input.poll_ms)
return id

-- Encrypts what calls remember, and their control URLs, in two rounds: it returns the values that
-- are in the clear, and is given them back encrypted. Invariant: a value that has changed between
-- the two rounds is left for the next.
local old = input.old
local CONTROL = '' -- Stands for the control URL, since no variable has this name.

local function copied(ledger_id, name)
  local known = redis.call('HGET', old.progress, 'variable ' .. ledger_id .. ' ' .. name)
  return string.match(known or '', '(%S+) (.+)')
end

use_reserve()
for _, each in ipairs(input.encrypted) do
  local ledger_id, name, clear, token = unpack(each)
  if name == CONTROL then
    if redis.call('HGET', keys.ledger .. ledger_id, 'control') == clear then
      redis.call('HSET', keys.ledger .. ledger_id, 'control', token)
    end
  elseif redis.call('HGET', old.memory .. ledger_id, name) == clear then
    redis.call('HSET', keys.variables .. ledger_id, name, token)
    keep_for_call(keys.variables .. ledger_id)
    redis.call('HSET', old.progress, 'variable ' .. ledger_id .. ' ' .. name, token .. ' ' .. clear)
  end
end

local found = {}
for _, ledger_id in ipairs(input.ids) do
  local key = keys.ledger .. ledger_id
  local control = redis.call('HGET', key, 'control')
  if control and string.find(control, '://', 1, true) then
    found[#found + 1] = {ledger_id, CONTROL, control}
  end
  for name, clear in pairs(fields_of(old.memory .. ledger_id)) do
    local token, was = copied(ledger_id, name)
    if was ~= clear then
      found[#found + 1] = {ledger_id, name, clear}
    elseif redis.call('HGET', keys.variables .. ledger_id, name) ~= token then
      -- A new process has replaced it, and an old one must not go on with the stale value.
      redis.call('HDEL', old.memory .. ledger_id, name)
      redis.call('HDEL', old.progress, 'variable ' .. ledger_id .. ' ' .. name)
    end
  end
  if input.shared and redis.call('PTTL', key) <= settings.linger_ms then
    keep_for_call(key) -- An old process cannot read what is left of a retired ledger.
  end
end
return found

-- The oldest entries of the two streams. Invariant: from each it takes at least one, and stops once
-- they and the records that they name come to `input.bytes`. Returns both lists, and 1 if it did.
local STEP = 4

local function size_of(fields)
  local size = 0
  enter_workspace(fields[2])
  for index = 3, #fields, 2 do
    local kind, value = fields[index], fields[index + 1]
    size = size + #value
    if kind == 'run' then
      size = size + redis.call('STRLEN', keys.run .. value)
    elseif kind == 'call' then
      for _, text in ipairs(redis.call('HVALS', keys.call .. value)) do
        size = size + #text
      end
    end
  end
  return size
end

local is_full = 0

local function oldest(stream, step)
  local taken, size, from = {}, 0, '-'
  repeat
    local entries = redis.call('XRANGE', stream, from, '+', 'COUNT', step)
    for _, entry in ipairs(entries) do
      taken[#taken + 1], from = entry, '(' .. entry[1]
      local measured, bytes = pcall(size_of, entry[2]) -- A damaged one must still be handed over.
      size = size + (measured and bytes or 0)
      if size >= input.bytes or #taken >= input.entries then
        is_full = 1
        return taken
      end
    end
  until #entries < step
  return taken
end

local changed, lookups = oldest(keys.changes, STEP), oldest(keys.lookups, 1)
return {changed, lookups, is_full}

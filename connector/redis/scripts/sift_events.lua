-- Picks the events of some types out of one stretch of the log, newest first. It changes nothing.
-- Returns their ids, and where to go on from if there may be more.

local STRETCH = 2000

local ids = call('ZREVRANGEBYLEX', '$events', '(' .. input.before, '-', 'LIMIT', 0, STRETCH)
local found = {}
for _, id in ipairs(ids) do
  if input.types[string.match(id, '^evt_%d+_([^_]+)')] then
    if #found == input.limit then
      return {found, found[#found]}
    end
    found[#found + 1] = id
  end
end
return {found, #ids == STRETCH and ids[STRETCH]}

-- A hold is a lock on a span of a calendar, taken before its provider is asked or written to.
-- Invariant: no hold is given while another booking's overlaps it, or while another change to the
-- same booking is open. Gives a word for `take`, and the holds as JSON for `read`.
local KEPT_MS = 3600000
local key, mine, holds = keys.held_times .. input.place, input.hold, {}

for id, text in pairs(fields_of(key)) do
  local hold = cjson.decode(text)
  if hold.taken + KEPT_MS > now then
    hold.blocks = hold.blocks and (not hold.written or hold.written + input.lag > now)
    holds[id] = hold
  elseif input.step ~= 'read' then
    redis.call('HDEL', key, id)
  end
end
if input.step == 'read' then
  return cjson.encode(holds)
end

local function store(id, hold)
  redis.call('HSET', key, id, cjson.encode(hold))
  redis.call('PEXPIRE', key, KEPT_MS)
end

use_reserve()
local earlier = holds[input.id]
if input.step == 'take' then
  for id, other in pairs(holds) do
    if id ~= input.id and other.blocks then
      if other.booking == mine.booking and not other.written then
        return 'changing'
      end
      local overlaps = other.starts < mine.ends + input.buffer and
        mine.starts - input.buffer < other.ends
      local take_time = mine.starts < mine.ends and other.starts < other.ends
      if other.booking ~= mine.booking and take_time and overlaps then
        return 'taken'
      end
    end
  end
  -- An earlier attempt's write may still arrive, so no single attempt may release this hold.
  if earlier and earlier.token ~= mine.token then
    mine.token = 'shared'
  end
  mine.taken = now
  store(input.id, mine)
elseif input.step == 'written' and earlier then
  for id, other in pairs(holds) do
    if id ~= input.id and other.booking == earlier.booking and other.written then
      other.blocks = false -- The booking has left that time.
      store(id, other)
    end
  end
  earlier.written, earlier.token = now, 'written'
  store(input.id, earlier)
elseif input.step == 'release' and earlier and earlier.token == input.token then
  redis.call('HDEL', key, input.id)
end
return 'ok'

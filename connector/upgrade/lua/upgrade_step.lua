-- The upgrade's small steps. They are a script so that a full Redis cannot refuse them.
local old = input.old
local steps = {}

-- Invariant: the format never moves back, and leaves 1 only while no old process is alive.
function steps.advance()
  local alive = redis.call('ZCOUNT', old.processes, now - input.silence_ms, '+inf') > 0
  if redis.call('GET', keys.format) ~= input.was or alive then
    return 0
  end
  redis.call('SET', keys.format, input.becomes)
  if input.is_last then
    redis.call('DEL', old.progress)
  end
end

function steps.note()
  for name, value in pairs(input.fields) do
    redis.call('HSET', old.progress, name, value)
  end
end

-- Has the archiver look at records again, so that it lets them go.
function steps.offer()
  for _, id in ipairs(input.ids) do
    note_change(input.kind, id)
  end
end

-- Takes deliveries that SQL now has out of every list in which an old process could meet them.
function steps.drop_deliveries()
  for _, id in ipairs(input.ids) do
    local raw = redis.call('GET', old.delivery .. id)
    if raw then
      local delivery = cjson.decode(raw)
      redis.call('DEL', old.delivery .. id)
      redis.call('ZREM', old.outbox .. delivery.lane, id)
      redis.call('ZREM', old.deliveries .. delivery.group, id)
      redis.call('ZREM', old.deliveries .. 'dead', id)
    end
  end
end

use_reserve()
return steps[input.step]() or 1

-- What every script starts with. A script takes one JSON argument and a workspace's name, uses
-- Redis's clock alone, and is safe to run twice, because its reply can be lost.
local input = cjson.decode(ARGV[1])
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local now_text = string.format('%d', now)
local workspace = ARGV[2]
name_keys(workspace)

-- A full Redis refuses a script only at its first write. Work that is already accepted opens with
-- a write that is always allowed, so that it can be finished.
local function use_reserve()
  redis.call('DEL', keys.reserve)
end

local function fields_of(key)
  local flat, fields = redis.call('HGETALL', key), {}
  for index = 1, #flat, 2 do
    fields[flat[index]] = flat[index + 1]
  end
  return fields
end

local function keep_at_least(key, milliseconds)
  if redis.call('PTTL', key) < milliseconds then
    redis.call('PEXPIRE', key, string.format('%d', milliseconds))
  end
end

-- The changes that this script has made, as pairs of a kind and a value.
local changes = {}

-- Appends them to the stream that the archiver copies into SQL. Every script ends with this.
local function append_changes(reply)
  if changes[1] then
    redis.call('XADD', keys.changes, '*', 'workspace', workspace, unpack(changes))
    changes = {}
  end
  return reply
end

local function note_change(kind, value)
  changes[#changes + 1] = kind
  changes[#changes + 1] = value
  if #changes >= 1000 then -- `unpack` takes only so many.
    append_changes()
  end
end

-- `record` is the run or the call as it stands at this moment, as JSON.
local function emit(event_type, subject, record)
  note_change('event', event_type .. ' ' .. now_text .. ' ' .. subject .. ' ' .. record)
end

-- For a script that serves every workspace in turn.
local function enter_workspace(name)
  if name ~= workspace then
    append_changes()
    workspace = name
    name_keys(name)
  end
end

-- Time, jobs, timers and counters. Every script takes one JSON argument, uses Redis's clock alone,
-- and is safe to run twice, because a reply can be lost.

local input = cjson.decode(ARGV[1])
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local call = redis.call

-- A full Redis refuses a script only at its first write. Work that is already accepted opens with
-- a write that is always allowed, so that it can be finished.
local function use_reserve()
  call('DEL', '$reserve')
end

-- Writes an RQ job, here so that it is queued in the same step as the change that needs it.
local function enqueue(queue, task, subject, timeout_ms)
  local id = 'vc-' .. call('INCR', '$job_count')
  local data = '["connector.tasks.' .. task .. '",null,[' .. cjson.encode(subject) .. '],{}]'
  call('HSET', '$rq_job' .. id, 'data', data, 'origin', queue, 'status', 'queued',
    'timeout', math.ceil((timeout_ms or 60000) / 1000))
  call('RPUSH', '$rq_queue' .. queue, id)
end

local on_timer = {}

local function set_timer(kind, subject, at)
  call('ZADD', '$timers', at, kind .. ' ' .. subject)
end

local function cancel_timers(subject, kind, other_kind)
  call('ZREM', '$timers', kind .. ' ' .. subject, (other_kind or kind) .. ' ' .. subject)
end

local function fields_of(key)
  local flat, fields = call('HGETALL', key), {}
  for index = 1, #flat, 2 do
    fields[flat[index]] = flat[index + 1]
  end
  return fields
end

local counts, history_growth = {}, 0

local function count(name, amount)
  counts[name] = (counts[name] or 0) + (amount or 1)
end

-- Writes that nothing reads back within the script are gathered, and sent as one command a key.
local gathered = {ZADD = {}, ZREM = {}, RPUSH = {}}

local function gather(command, key, member)
  local arguments = gathered[command][key]
  if not arguments then
    arguments = {}
    gathered[command][key] = arguments
  end
  if command == 'ZADD' then
    arguments[#arguments + 1] = '0'
  end
  arguments[#arguments + 1] = member
  if #arguments >= 2000 then
    call(command, key, unpack(arguments))
    gathered[command][key] = nil
  end
end

local function commit(reply)
  for command, by_key in pairs(gathered) do
    for key, arguments in pairs(by_key) do
      call(command, key, unpack(arguments))
    end
  end
  if history_growth ~= 0 then
    call('INCRBY', '$history_bytes', history_growth)
  end
  if next(counts) then
    local key = '$stats' .. math.floor(now / 3600000)
    for name, amount in pairs(counts) do
      call('HINCRBY', key, name, amount)
    end
    call('EXPIRE', key, 8 * 86400)
  end
  return reply
end

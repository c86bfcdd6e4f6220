-- One round of a worker: ends the jobs that are `done`, and gives it more. A job that it cannot
-- start at once waits in its lane, an RQ queue for one tool of one workspace, and so holds up no
-- other tool's. Invariant: each of our jobs is in the queue, in a lane, or in one worker's list.
-- Returns the jobs given, the lanes with their lengths, and whether the queue has more to sort.
local MOST_SORTED = 500

use_reserve()
local queue = keys.rq_queue .. input.queue
local lanes = keys.lanes .. input.queue
local given = {}

local function lane_key(lane)
  return queue .. ':' .. lane
end

local function give(id, lane)
  hold_job(input.process, input.queue, id)
  given[#given + 1] = {id, lane, redis.call('HGETALL', keys.rq_job .. id)}
end

for _, id in ipairs(input.done) do
  if release_job(input.process, input.queue, id) then
    redis.call('DEL', keys.rq_job .. id) -- Its result is in the record that it worked on.
  end
end

for _, lane in ipairs(input.wanted) do
  local id = redis.call('LPOP', lane_key(lane))
  if id then
    give(id, lane)
    redis.call('ZADD', lanes, now, lane) -- Among equals, it now goes last.
  end
end

-- While no lane is waiting, the first `unreserved` jobs need no sorting.
local unreserved = redis.call('EXISTS', lanes) == 0 and input.unreserved or 0
local arrived = redis.call('LPOP', queue, MOST_SORTED) or {}
for _, id in ipairs(arrived) do
  -- A job with no lane was deleted, or is another app's. It is neither run nor touched.
  local lane = redis.call('HGET', keys.rq_job .. id, 'lane')
  if lane and #given < unreserved then
    give(id, lane)
  elseif lane and redis.call('RPUSH', lane_key(lane), id) == 1 then
    redis.call('ZADD', lanes, 'NX', now, lane)
    redis.call('SADD', keys.rq_queues, lane_key(lane))
  end
end

local waiting = {}
for _, lane in ipairs(redis.call('ZRANGE', lanes, 0, -1)) do
  local length = redis.call('LLEN', lane_key(lane))
  if length > 0 then
    waiting[#waiting + 1] = {lane, length}
  else
    redis.call('ZREM', lanes, lane)
    redis.call('SREM', keys.rq_queues, lane_key(lane))
  end
end
return {given, waiting, #arrived == MOST_SORTED and 1 or 0}

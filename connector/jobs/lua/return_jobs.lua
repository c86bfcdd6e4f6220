-- Puts back jobs that Redis gave to a worker in a reply that never arrived.
-- Invariant: every job in a worker's list is one that the worker knows of.

use_reserve()
-- This runs before a worker takes its first job, so no unwatched process ever holds one.
redis.call('ZADD', keys.processes, 'NX', now, input.process)
local known = {}
for _, id in ipairs(input.known) do
  known[id] = true
end
local taken = keys.process_jobs .. input.process .. ':' .. input.queue
for _, id in ipairs(redis.call('LRANGE', taken, 0, -1)) do
  if not known[id] then
    redis.call('LREM', taken, 1, id)
    redis.call('LPUSH', keys.rq_queue .. input.queue, id)
  end
end
return 1

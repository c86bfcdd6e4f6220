-- Puts back jobs that Redis gave to a worker in a reply that never arrived.
-- Invariant: every job in a worker's list is one that the worker knows of.

use_reserve()
-- This runs before a worker takes its first job, so no job is held by an unwatched process.
redis.call('ZADD', keys.processes, 'NX', now, input.process)
local known = {}
for _, id in ipairs(input.known) do
  known[id] = true
end
return_jobs(input.process, input.queue, known)
return 1

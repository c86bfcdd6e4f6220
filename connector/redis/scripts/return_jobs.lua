-- Puts back jobs that Redis gave to a worker in a reply that never arrived.
-- Invariant: every job in a worker's list is one that the worker knows of.

use_reserve()
-- This runs before a worker takes its first job, so no job is held by a process that nobody watches.
call('ZADD', '$processes', 'NX', now, input.process)
local known = {}
for _, id in ipairs(input.known) do
  known[id] = true
end
local taken = '$process_jobs' .. input.process .. ':' .. input.queue
for _, id in ipairs(call('LRANGE', taken, 0, -1)) do
  if not known[id] then
    call('LREM', taken, 1, id)
    call('LPUSH', '$rq_queue' .. input.queue, id)
  end
end
return 1

-- Gives a worker jobs while Redis is full and refuses a plain move. Returns their ids.
-- Invariant: a job is in its queue or in one worker's list.

use_reserve()
local taken, ids = keys.process_jobs .. input.process .. ':' .. input.queue, {}
for index = 1, input.most do
  ids[index] = redis.call('LMOVE', keys.rq_queue .. input.queue, taken, 'LEFT', 'RIGHT') or nil
end
return ids

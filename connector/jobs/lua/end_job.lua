-- Removes a job that has been performed. Its result is in the record that it worked on.

local taken = keys.process_jobs .. input.process .. ':' .. input.queue
if redis.call('LREM', taken, 1, input.id) == 1 then
  redis.call('DEL', keys.rq_job .. input.id)
end
return 1

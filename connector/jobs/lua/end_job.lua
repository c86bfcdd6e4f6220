-- Removes a job that has been performed. Its result is in the record that it worked on.

if redis.call('LREM', keys.process_jobs .. input.process .. ':' .. input.queue, 1, input.id) == 1 then
  redis.call('DEL', keys.rq_job .. input.id)
end
return 1

-- RQ jobs are written here, so that each is queued in the same step as the change that needs it.

-- `job` has a `queue`, a `task` from connector.tasks, its `subject`, and may have a `timeout_ms`
-- and the name of a `tool`.
local function enqueue(job)
  local id, queue = 'vc-' .. redis.call('INCR', keys.job_count), settings.queues[job.queue]
  local arguments = cjson.encode({workspace, job.subject})
  redis.call('HSET', keys.rq_job .. id,
    'data', '["connector.tasks.' .. job.task .. '",null,' .. arguments .. ',{}]',
    'origin', queue,
    'status', 'queued',
    'description', job.tool or job.task,
    'timeout', math.ceil((job.timeout_ms or 60000) / 1000))
  redis.call('RPUSH', keys.rq_queue .. queue, id)
end

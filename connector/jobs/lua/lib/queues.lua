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
    'lane', workspace .. ':' .. (job.tool or job.task),
    'timeout', math.ceil((job.timeout_ms or 60000) / 1000))
  redis.call('RPUSH', keys.rq_queue .. queue, id)
end

-- A job stays in its worker's list until it is done, so whoever finds the worker dead can put back
-- exactly what it held. RQ's registry of started jobs is kept in step, for `rq info`.
local function hold_job(process, queue, id)
  redis.call('RPUSH', keys.process_jobs .. process .. ':' .. queue, id)
  redis.call('ZADD', keys.rq_started .. queue, '+inf', id .. ':' .. process)
end

-- False if the process no longer held it.
local function release_job(process, queue, id)
  redis.call('ZREM', keys.rq_started .. queue, id .. ':' .. process)
  return redis.call('LREM', keys.process_jobs .. process .. ':' .. queue, 1, id) == 1
end

-- Puts a process's jobs back at the head of their queue, in order, but for the set `kept`.
local function return_jobs(process, queue, kept)
  local held = redis.call('LRANGE', keys.process_jobs .. process .. ':' .. queue, 0, -1)
  for index = #held, 1, -1 do
    if not kept[held[index]] then
      release_job(process, queue, held[index])
      redis.call('LPUSH', keys.rq_queue .. queue, held[index])
    end
  end
end

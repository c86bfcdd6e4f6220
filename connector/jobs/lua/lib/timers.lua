-- Timers. Each kind has a function in `on_timer`, which `tick` calls with the timer's subject.
-- Setting a timer again moves it.
local on_timer = {}

local function timer_name(kind, subject)
  return kind .. ' ' .. workspace .. ' ' .. subject
end

local function set_timer(kind, subject, at)
  redis.call('ZADD', keys.timers, at, timer_name(kind, subject))
end

local function cancel_timers(subject, kind, other_kind)
  local other = timer_name(other_kind or kind, subject)
  redis.call('ZREM', keys.timers, timer_name(kind, subject), other)
end

local function job_name(job)
  return job.queue .. ' ' .. job.task .. ' ' .. (job.tool or job.task) .. ' ' .. job.subject
end

-- Queues a job at a time. The same job has one time: scheduling it again moves it.
local function schedule(job, at)
  set_timer('job', job_name(job), at)
end

local function unschedule(job)
  cancel_timers(job_name(job), 'job')
end

function on_timer.job(name)
  local queue, task, tool, subject = string.match(name, '(%S+) (%S+) (%S+) (.+)')
  enqueue({queue = queue, task = task, tool = tool, subject = subject})
end

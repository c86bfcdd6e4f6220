-- Run records. While Redis has one, it is the truth. It is given an expiry only once SQL has its
-- latest version, so a run that Redis lacks is up to date in SQL.
local UNFINISHED = {queued = true, running = true, waiting = true}

local function load_run(id)
  local raw = id and redis.call('GET', keys.run .. id)
  if raw then
    return cjson.decode(raw), raw
  end
end

local function save_run(run)
  run.version = (run.version or 0) + 1
  local raw = cjson.encode(run)
  redis.call('SET', keys.run .. run.id, raw) -- This also takes away any expiry.
  note_change('run', run.id)
  return raw
end

local function job_of(run)
  local job = {queue = run.queue, task = 'execute_run', subject = run.id, tool = run.tool}
  job.timeout_ms = run.timeout_ms
  return job
end

local function queue_run(run, delay_ms)
  run.status = 'queued'
  if delay_ms and delay_ms > 0 then
    run.due = now + delay_ms
    schedule(job_of(run), run.due)
  else
    enqueue(job_of(run))
  end
end

local function set_expiry(run, at)
  run.expires = at
  set_timer('expire', run.id, at)
end

local function take_run(run, owner, token)
  run.status = 'running'
  if not run.started then
    run.started = now
    set_expiry(run, now + run.timeout_ms)
  end
  run.owner, run.token, run.attempts = owner, token, (run.attempts or 0) + 1
  redis.call('SADD', keys.process_runs .. owner, workspace .. ' ' .. run.id)
end

local function release_run(run)
  if run.owner then
    redis.call('SREM', keys.process_runs .. run.owner, workspace .. ' ' .. run.id)
    run.owner = nil
  end
end

-- Takes a run from whoever has it, and gives it to the next worker with a whole `timeout`.
local function resume_run(run)
  release_run(run)
  if run.due then
    unschedule(job_of(run))
  end
  run.token, run.due, run.blocked, run.publish = nil, nil, nil, true
  set_expiry(run, now + run.timeout_ms)
  queue_run(run)
end

-- Drops the real values, which a run has only while it can go on.
local function forget_values(run)
  run.values, run.variables, run.progress, run.step = nil, nil, nil, nil
end

-- An event outlasts the run's real values, so it never has them. `raw` is the run, encoded.
local function emit_run(event_type, run, raw)
  if run.values then
    local copy = cjson.decode(raw)
    forget_values(copy)
    raw = cjson.encode(copy)
  end
  emit(event_type, run.id, raw)
end

-- Whether the same request again is a new run: one that starts afresh, or does the steps left.
local function may_run_again(run)
  return run.status == 'failed' or (run.status == 'partial' and run.progress ~= nil)
end

-- Keeps the definition that a run was accepted under, for as long as the run could take.
local function keep_definition(run, definition)
  local key = keys.definition .. run.revision
  redis.call('SET', key, definition, 'NX')
  keep_at_least(key, 8 * run.timeout_ms + 86400000) -- Retries and recoveries extend its timeout.
end

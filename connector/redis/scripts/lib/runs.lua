-- Run records. A run is listed under its one status, and a run that repeats may still need stays
-- readable after it has left history.

local RUN_OVERHEAD = 620  -- The key, three index entries and a place in history.
local UNFINISHED = {queued = true, running = true, waiting = true}
local UNTOLD = {no = true, due = true, pushing = true}

local stored_size = {}

local function load_run(id)
  local raw = id and call('GET', '$run' .. id)
  if raw then
    stored_size[id] = #raw
    return cjson.decode(raw), raw
  end
end

local function save_run(run)
  local raw = cjson.encode(run)
  call('SET', '$run' .. run.id, raw, 'KEEPTTL')
  if run.history == 'kept' then
    grow_history(#raw - stored_size[run.id])
  end
  stored_size[run.id] = #raw
  return raw
end

local function set_status(run, status)
  if run.history ~= 'trimmed' then
    if run.status then
      call('ZREM', '$runs' .. run.status, run.id)
      call('ZREM', '$runs' .. run.status .. ':' .. run.tool, run.id)
    end
    call('ZADD', '$runs' .. status, 0, run.id)
    call('ZADD', '$runs' .. status .. ':' .. run.tool, 0, run.id)
  end
  run.status = status
end

local function queue_run(run, delay_ms)
  set_status(run, 'queued')
  if delay_ms and delay_ms > 0 then
    run.due = now + delay_ms
    set_timer('due', run.id, run.due)
  else
    enqueue(run.queue, 'execute_run', run.id, run.timeout_ms)
  end
end

function on_timer.due(id)
  local run = load_run(id)
  if run and run.status == 'queued' then
    enqueue(run.queue, 'execute_run', id, run.timeout_ms)
  end
end

local function set_expiry(run, at)
  run.expires = at
  set_timer('expire', run.id, at)
end

local function take_run(run, owner, token)
  set_status(run, 'running')
  if not run.started then
    run.started = now
    set_expiry(run, now + run.timeout_ms)
  end
  run.owner, run.token, run.attempts = owner, token, (run.attempts or 0) + 1
  call('SADD', '$process_runs' .. owner, run.id)
end

local function release_run(run)
  if run.owner then
    call('SREM', '$process_runs' .. run.owner, run.id)
    run.owner = nil
  end
end

function on_trim.run(id)
  local run, raw = load_run(id)
  if not run then
    return 0
  end
  gather('ZREM', '$runs' .. run.status, id)
  gather('ZREM', '$runs' .. run.status .. ':' .. run.tool, id)
  if run.heard == 'unheard' then
    gather('ZREM', '$unheard', id)
  end
  local keep_until = run.keep_until or 0
  if UNTOLD[run.heard] then
    keep_until = math.max(keep_until, now + $call_idle_ms)
  end
  if run.ledger and run.keep_until then
    keep_until = math.max(keep_until, now + call('PTTL', '$ledger' .. run.ledger))
  end
  if keep_until > now then
    run.history = 'trimmed'
    save_run(run)
    call('PEXPIREAT', '$run' .. id, keep_until)
  else
    call('DEL', '$run' .. id)
  end
  return #raw + RUN_OVERHEAD
end

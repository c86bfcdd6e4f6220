-- The end of a run, with everything it causes, in one step. An action is failed only when it surely
-- did nothing, and a run that is unknown stays out of history's reach until it is settled.

local MOST_LOSSES = 3

-- A provisional success is already in history when its Zap answers "unknown".
local function take_out_of_history(run)
  if run.history == 'kept' then
    call('LREM', '$history', -1, string.format('%d %s', run.finished, run.id))
    grow_history(-(stored_size[run.id] + RUN_OVERHEAD))
  end
  call('PERSIST', '$run' .. run.id)
  run.history = nil
end

-- An outcome that was replaced no longer has to be told.
local function forget_hearing(run)
  call('ZREM', '$unheard', run.id)
  cancel_timers(run.id, 'late', 'unheard')
  run.heard = nil
end

-- A ledger is kept for the timeouts of its runs. Once they have all ended, the idle time will do.
local function rest_ledger(run)
  local key = '$ledger' .. run.ledger
  for id in string.gmatch(call('HGET', key, 'runs') or '', '%S+') do
    local other = id ~= run.id and load_run(id)
    if other and UNFINISHED[other.status] then
      return
    end
  end
  call('PEXPIRE', key, $call_idle_ms)
end

local function finish_run(run, status, outcome, remembered, quietly)
  local changed = run.status ~= status
  if status == 'unknown' and run.history then
    take_out_of_history(run)
  end
  release_run(run)
  cancel_timers(run.id, 'expire', 'due')
  set_status(run, status)
  run.outcome, run.finished = outcome, now
  run.input, run.memory = nil, nil

  if run.ledger and run.keep_until then
    rest_ledger(run)
  end
  if status == 'succeeded' and run.ledger then
    if run.unlocks then
      call('HSET', '$ledger' .. run.ledger, 'ok ' .. run.tool, run.id)
      keep_for_call('$ledger' .. run.ledger)
    end
    if remembered and not call_has_ended(run) then
      for name, forms in pairs(remembered) do
        call('HSET', '$memory' .. run.ledger, name, forms[1])
        call('HSET', '$ledger' .. run.ledger, 'masked ' .. name, forms[2])
      end
      keep_for_call('$memory' .. run.ledger)
      keep_for_call('$ledger' .. run.ledger)
    end
  end

  if changed then
    count('runs:' .. status)
    local expected = run.expects == 'result' or (run.expects == 'failure' and status ~= 'succeeded')
    if quietly then
      call('ZREM', '$unheard', run.id)
    elseif UNTOLD[run.heard] or run.heard == 'unheard' then
      forget_hearing(run)
    end
    if expected and not (quietly or run.heard_early) then
      await_hearing(run)
    end
    run.heard_early = nil
  end

  if status ~= 'unknown' and not run.history then
    run.history = 'kept'
    archive(run.id, stored_size[run.id] + RUN_OVERHEAD)
  end
  local raw = save_run(run)
  if changed then
    emit('run.' .. status, run.id, run.tool, raw)
    call_back('run.' .. status, run.id, raw)
    if run.follow_up then
      enqueue('live', run.follow_up, run.id)
    end
  end
  if run.publish and (run.waiting_until or 0) > now then
    call('PUBLISH', '$finished', run.id .. ' ' .. raw)
  end
  return raw
end

-- Ends a run that will bring no outcome of its own. `reason` names one of `input.outcomes`.
local function abandon_run(run, reason)
  local maybe_done = run.kind == 'action' and (run.status ~= 'queued' or run.doubtful)
  local status = maybe_done and 'unknown' or 'failed'
  finish_run(run, status, input.outcomes[reason][status])
end

local function expire_run(run)
  if run.status == 'waiting' and run.optional_answer then
    finish_run(run, 'succeeded', input.outcomes.unanswered.succeeded)
  elseif run.status == 'waiting' then
    abandon_run(run, 'unanswered')
  else
    abandon_run(run, run.started and 'timed_out' or 'not_started')
  end
end

function on_timer.expire(id)
  local run = load_run(id)
  if run and UNFINISHED[run.status] then
    expire_run(run)
  end
end

-- Takes over from a process that is gone: its runs are settled or run again, its jobs go back.
local function recover(process)
  for _, id in ipairs(call('SMEMBERS', '$process_runs' .. process)) do
    local run = load_run(id)
    if run and run.status == 'running' and run.owner == process then
      run.losses = (run.losses or 0) + 1
      if run.safe and run.losses <= MOST_LOSSES then
        release_run(run)
        run.doubtful, run.token, run.publish = run.kind == 'action', nil, true
        set_expiry(run, now + run.timeout_ms)
        queue_run(run)
        save_run(run)
      else
        abandon_run(run, 'lost')
      end
    end
  end
  for _, queue in ipairs({'live', 'background', 'deliveries'}) do
    local taken = '$process_jobs' .. process .. ':' .. queue
    while call('LMOVE', taken, '$rq_queue' .. queue, 'RIGHT', 'LEFT') do end
  end
  call('DEL', '$process_runs' .. process)
  call('ZREM', '$processes', process)
end

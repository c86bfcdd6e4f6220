-- Whether the caller learnt how a run ended. `heard` moves from "due" (a request is waiting) or
-- "no", by way of "pushing", to the way it was heard, or to "unheard", which emits one event.
-- These functions change the record; their caller saves it.

local REPLY_GRACE_MS = 1000
local UNTOLD = {no = true, due = true, pushing = true}

local function call_has_ended(run)
  return run.call and is_over(run.call)
end

-- Puts the caller on the list to ring back, even if they were rung before this change.
-- `cause` is a `RingBack`, for when nothing else in the record will show it.
local function flag_caller(run, cause)
  run.flagged, run.rung_back, run.misled = now, nil, run.misled or cause
end

-- The caller is listed under the request that they made, however often that is replayed.
local function flag_replayed_caller(replay)
  local first = load_run(replay.replay_of)
  if first and first.expects then
    replay.caller_was = first.rung_back and 'rung' or not first.misled and 'unlisted' or nil
    flag_caller(first, 'replayed')
    save_run(first)
  end
end

-- A replay that did nothing has changed nothing for the caller.
local function unflag_replayed_caller(replay)
  local first = load_run(replay.replay_of)
  if first then
    if replay.caller_was == 'rung' then
      first.rung_back = true
    else
      first.misled = nil
    end
    save_run(first)
  end
end

local function mark_unheard(run)
  run.heard = 'unheard'
  flag_caller(run)
  cancel_timers(run.id, 'late', 'unheard')
  emit_run('run.unheard', run, cjson.encode(run))
end

local function mark_heard(run, way)
  run.heard = way
  cancel_timers(run.id, 'late', 'unheard')
  if run.ledger and run.kind == 'lookup' and not run.in_ledger then
    -- A lookup that runs anew each time has no more use for its repeat record.
    for _, fingerprint in ipairs(run.fingerprints) do
      if redis.call('HGET', keys.ledger .. run.ledger, fingerprint) == run.id then
        redis.call('HDEL', keys.ledger .. run.ledger, fingerprint)
      end
    end
  end
end

local function mark_late(run)
  run.heard = 'no'
  cancel_timers(run.id, 'late')
  set_timer('unheard', run.id, now + settings.unheard_ms)
  if run.push then
    enqueue({queue = 'live', task = 'push_result', subject = run.id})
  end
end

-- The caller need not learn an outcome that is being replaced.
local function forget_hearing(run)
  if UNTOLD[run.heard] or run.heard == 'unheard' then
    cancel_timers(run.id, 'late', 'unheard')
    run.heard = nil
  end
end

local function await_hearing(run)
  run.replied = nil
  if call_has_ended(run) then
    mark_unheard(run)
  elseif (run.waiting_until or 0) > now then
    run.heard = 'due'
    set_timer('late', run.id, run.waiting_until + REPLY_GRACE_MS)
  else
    mark_late(run)
  end
end

function on_timer.late(id)
  local run = load_run(id)
  if run and run.heard == 'due' then
    mark_late(run)
    save_run(run)
  end
end

local function give_up_telling(id)
  local run = load_run(id)
  if run and UNTOLD[run.heard] then
    mark_unheard(run)
    save_run(run)
  end
end

function on_timer.unheard(id)
  give_up_telling(id)
end

-- Lets a request wait for an unfinished run, or take a result that nobody has heard.
-- Returns "join", "claim", or nothing when the run is finished and was told.
local function join_or_claim(run, wait_ms, way)
  if UNFINISHED[run.status] then
    if wait_ms then
      run.waiting_until = math.max(run.waiting_until or 0, now + wait_ms)
      run.publish = true
    end
    return 'join'
  end
  local untold = run.heard == 'no' or run.heard == 'pushing' or run.heard == 'unheard'
  if way and untold and not run.replied then
    if not call_has_ended(run) then
      mark_heard(run, way)
    end
    run.replied = true
    return 'claim'
  end
end

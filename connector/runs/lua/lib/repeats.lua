-- Finds the run that a request repeats. `request` is an `Admission`, with its call's `ledger`.
local RECENT_MS = 60000

-- The last in a chain of runs that replaced each other. For one that has left Redis it gives
-- nothing and that run's id, so that it can be fetched from SQL.
local function latest_run(id)
  local run = load_run(id)
  if run and run.replaced_by then
    return latest_run(run.replaced_by)
  end
  return run, not run and id or nil
end

local function has_same_arguments(run, other)
  local mine, theirs = run.fingerprints, other.fingerprints
  return mine[1] == theirs[1] or mine[#mine] == theirs[#theirs]
end

-- The run that the request repeats, whether a key or a replay named it, and the id of an action
-- that must first be fetched from SQL.
local function find_prior(request)
  local run = request.run
  local prior, archived = latest_run(request.replays or recall_key(request.idempotency_key))
  if prior and not may_run_again(prior) then
    return prior, true
  end
  for _, fingerprint in ipairs(run.fingerprints) do
    local id = request.ledger[fingerprint]
    local same = load_run(id)
    archived = archived or not same and id
    if same and (not prior or same.id > prior.id) then
      prior = same
    end
  end
  if run.kind == 'action' then
    return prior, false, archived
  end
  -- Its result would no longer match what the call remembers, so the lookup runs again.
  local is_stale = prior and run.ledger and was_superseded(prior, request.ledger)
  if is_stale and request.rerun ~= 'never' then
    return nil
  end
  return prior, false, request.direct and archived
end

-- Whether another action came after this one on its call, as in book, cancel, book.
local function was_overtaken(prior, ledger)
  local passed = false
  return find_in(ledger, function(other)
    local is_later = passed
    passed = passed or other.id == prior.id
    return is_later and other.kind == 'action'
  end)
end

-- Makes a new run the one that later repeats will find.
local function register_run(request)
  local run = request.run
  if request.idempotency_key then
    run.key_expires = remember_key(request.idempotency_key, run.id)
  end
  if run.ledger then
    local key = keys.ledger .. run.ledger
    for _, fingerprint in ipairs(run.fingerprints) do
      redis.call('HSET', key, fingerprint, run.id)
    end
    if run.kind == 'action' or request.rerun ~= 'always' then
      redis.call('HSET', key, 'runs', (request.ledger.runs or '') .. ' ' .. run.id)
      run.in_ledger = true
    end
    keep_for_call(key, run.timeout_ms)
  elseif run.kind == 'action' and not request.direct then
    for _, fingerprint in ipairs(run.fingerprints) do
      redis.call('SET', keys.recent .. fingerprint, run.id, 'PX', RECENT_MS)
    end
    run.keep_until = now + RECENT_MS
  end
end

-- A request that Redis missed may have a twin that ran, before the outage or after it. The two are
-- linked as `admit` would have linked them, so that a replay of this one cannot double the other.
-- A run that is its own twin was admitted after all.
local function link_to_twin(run)
  local key = run.unadmitted ~= '' and run.unadmitted or nil
  local ledger = run.ledger and fields_of(keys.ledger .. run.ledger) or {}
  local twin = recall_key(key)
  for _, fingerprint in ipairs(run.fingerprints) do
    twin = twin or ledger[fingerprint]
    twin = twin or not run.ledger and redis.call('GET', keys.recent .. fingerprint)
  end
  if twin then
    run.replaced_by = twin
  else
    register_run({run = run, ledger = ledger, idempotency_key = key})
  end
end

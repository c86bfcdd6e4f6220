-- When the host is in doubt, the caller is asked. Invariant: `confirmed` counts only after the
-- host has asked about the same arguments, and then once.
local ASKED_MS = 300000

local function similar_run_doubt(request)
  return find_in(request.ledger, function(other)
    if other.tool ~= request.run.tool then
      return false
    end
    if other.status == 'unknown' then
      return 'similar_unknown'
    end
    if other.status == 'partial' and other.id ~= request.repeats then
      return 'similar_partial'
    end
    -- The agent was told that a background run had started, so its next request is not a retry.
    return UNFINISHED[other.status] and other.queue == 'live' and 'similar_pending'
  end)
end

-- Without a call id, an identical action of the last minute is all that there is to go by.
local function recent_twin(run)
  local twin
  for _, fingerprint in ipairs(run.fingerprints) do
    local recent = latest_run(redis.call('GET', keys.recent .. fingerprint) or nil)
    if recent and (not twin or twin.status == 'failed') then
      twin = recent
    end
  end
  return twin
end

-- A question holds the id of the request that raised it, which cannot answer it by a retry.
local function was_asked(request)
  local run = request.run
  for _, fingerprint in ipairs(run.fingerprints) do
    local asked_by = request.ledger['asked ' .. fingerprint] or
      not run.ledger and redis.call('GET', keys.asked .. fingerprint)
    if asked_by and asked_by ~= run.id then
      return true
    end
  end
end

local function note_question(run)
  for _, fingerprint in ipairs(run.fingerprints) do
    if run.ledger then
      redis.call('HSET', keys.ledger .. run.ledger, 'asked ' .. fingerprint, run.id)
      keep_for_call(keys.ledger .. run.ledger)
    else
      redis.call('SET', keys.asked .. fingerprint, run.id, 'PX', ASKED_MS)
    end
  end
end

local function forget_question(request)
  for _, fingerprint in ipairs(request.run.fingerprints) do
    if request.ledger['asked ' .. fingerprint] then
      redis.call('HDEL', keys.ledger .. request.run.ledger, 'asked ' .. fingerprint)
    elseif not (request.run.ledger or request.direct) then
      redis.call('DEL', keys.asked .. fingerprint)
    end
  end
end

-- A call's ledger is the hash that tells a repeat from a new request. Its fields are:
--   <fingerprint>        the latest run with those arguments
--   runs                 the ids of the runs that a later request may repeat, oldest first
--   asked <fingerprint>  the request that was put to the caller for confirmation
--   ok <tool>            the run that met this prerequisite
--   writer <name>        the run that may set this variable
--   masked <name>        that variable, masked; the real one is encrypted under `keys.variables`
--   begun <tool>         this tool has been prefetched or asked for
--   ahead <digest>       a prefetched run that no request has taken over, by the values it reads
--   found <run id>       what that run would remember and unlock
--   control, dialled     the call's encrypted control URL, and the number that this host dialled

local function keep_for_call(key, extra_ms)
  keep_at_least(key, settings.call_idle_ms + (extra_ms or 0))
end

local function runs_in(ledger)
  return string.gmatch(ledger.runs or '', '%S+')
end

-- Reads a ledger, and keeps it and all that it refers to for another idle time.
local function open_ledger(id)
  local ledger = fields_of(keys.ledger .. id)
  if next(ledger) then
    keep_for_call(keys.ledger .. id)
    keep_for_call(keys.variables .. id)
  end
  for run_id in runs_in(ledger) do
    if redis.call('PTTL', keys.run .. run_id) > 0 then
      keep_for_call(keys.run .. run_id)
    end
  end
  return ledger
end

-- The first true value that `visit` gives for one of the ledger's runs that stands: it has neither
-- failed, nor been taken over by a later run.
local function find_in(ledger, visit)
  for id in runs_in(ledger) do
    local other = load_run(id)
    local found = other and other.status ~= 'failed' and not other.replaced_by and visit(other)
    if found then
      return found
    end
  end
end

-- A ledger is kept for the timeouts of its runs. Once they have all ended, the idle time will do.
local function rest_ledger(run)
  local key = keys.ledger .. run.ledger
  local busy = find_in({runs = redis.call('HGET', key, 'runs')}, function(other)
    return other.id ~= run.id and UNFINISHED[other.status]
  end)
  if not busy then
    redis.call('PEXPIRE', key, settings.call_idle_ms, 'LT')
  end
end

-- Of a call that has ended, each action leaves only a number in a set, which costs 8 bytes. The
-- sets are many, because Redis packs only small ones, and each lasts for one period of time.
local function spent_entry(ledger_id, mark, periods_ago)
  local digest = redis.sha1hex(ledger_id .. mark)
  local period = math.floor(now / settings.call_idle_ms) - periods_ago
  local key = keys.spent .. period .. ':' .. string.sub(digest, 1, 2)
  return key, string.format('%d', tonumber(string.sub(digest, 3, 15), 16))
end

-- Whether a call whose ledger is retired had a run with this fingerprint, or of this tool.
local function was_spent(ledger_id, mark)
  return redis.call('SISMEMBER', spent_entry(ledger_id, mark, 0)) == 1 or
    redis.call('SISMEMBER', spent_entry(ledger_id, mark, 1)) == 1
end

-- Lets Redis forget a call that has ended, apart from what keeps a late repeat from running.
local function retire_ledger(id)
  local function spend(mark)
    local key, member = spent_entry(id, mark, 0)
    redis.call('SADD', key, member)
    redis.call('PEXPIRE', key, 2 * settings.call_idle_ms)
  end

  for run_id in runs_in({runs = redis.call('HGET', keys.ledger .. id, 'runs')}) do
    local run = load_run(run_id)
    if run then
      spend(run.tool)
      for _, fingerprint in ipairs(run.fingerprints) do
        spend(fingerprint)
      end
    end
    if redis.call('PTTL', keys.run .. run_id) > settings.linger_ms then
      redis.call('PEXPIRE', keys.run .. run_id, settings.linger_ms)
    end
  end
  redis.call('PEXPIRE', keys.ledger .. id, settings.linger_ms)
end

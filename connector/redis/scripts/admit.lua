-- Decides what one request means, and stores a new run before anyone is told of it.
-- Invariant: an action that is in flight, done or unknown is not started again, unless its `rerun`
-- allows that, or the host has asked and the agent has confirmed.
-- Returns the decision, then a run's record or a reason, then the call's record id.

local DAY_MS = 86400000
local RECENT_MS = 60000
local ASKED_MS = 300000

local run = input.run
local ledger_key = run.ledger and '$ledger' .. run.ledger
local from_agent = not input.direct
local is_action = run.kind == 'action'

local _, already = load_run(run.id)
if already then
  return {'new', already}
end

-- A write that changes nothing, and that only a full Redis refuses. A repeat is still answered then.
if type(redis.pcall('SETRANGE', '$reserve', 0, '')) == 'table' then
  use_reserve()
  input.full = true
end

local function reply(decision, value)
  return {decision, value or '', run.call}
end

local ledger = {}
if ledger_key then
  if input.context then
    local requests
    run.call, requests = touch_call(input.context, 1)
    if requests > $max_requests then
      return reply(requests == $max_requests + 1 and 'refuse' or 'ignore', 'too_many')
    end
  end
  ledger = fields_of(ledger_key)
  if next(ledger) then
    keep_for_call(ledger_key)
    keep_for_call('$memory' .. run.ledger)
  end
  for id in string.gmatch(ledger.runs or '', '%S+') do
    if call('PTTL', '$run' .. id) > 0 then
      keep_for_call('$run' .. id)  -- It has left history, and this call still needs it.
    end
  end
end

local function of_this_call(visit)
  for id in string.gmatch(ledger.runs or '', '%S+') do
    local other = load_run(id)
    local found = other and other.status ~= 'failed' and visit(other)
    if found then
      return found
    end
  end
end

local function remember_key(id)
  if input.idempotency_key then
    call('SET', '$idempotency' .. input.idempotency_key, id, 'PX', 2 * DAY_MS)
  end
end

local function share(decision, prior)
  if input.idempotency_key then
    prior.keep_until = math.max(prior.keep_until or 0, now + 2 * DAY_MS)
    remember_key(prior.id)
    if prior.history == 'trimmed' then
      call('PEXPIREAT', '$run' .. prior.id, prior.keep_until)
    end
  end
  return reply(decision, save_run(prior))
end

local function latest_of(prior)
  while prior and prior.replaced_by do
    local later = load_run(prior.replaced_by)
    if not later then
      break
    end
    prior = later
  end
  return prior
end

-- The run that this request repeats. A key or a replay names it; otherwise the arguments do.
local named = input.replays or input.idempotency_key and
  call('GET', '$idempotency' .. input.idempotency_key)
local prior = latest_of(load_run(named or nil))
if input.replays and (not prior or prior.replaced_by) then
  return reply('conflict', 'replayed')
end
if prior and input.direct and not input.replays then
  local mine, theirs = run.fingerprints, prior.fingerprints
  if mine[1] ~= theirs[1] and mine[#mine] ~= theirs[#theirs] then
    return reply('conflict', 'other_arguments')
  end
end
named = prior ~= nil and prior.status ~= 'failed'
if not named then
  for _, fingerprint in ipairs(run.fingerprints) do
    local same = load_run(ledger[fingerprint])
    if same and (not prior or same.id > prior.id) then
      prior = same
    end
  end
end

local doubt
if prior then
  local decision = join_or_claim(prior, input.wait_ms, from_agent and 'repeat')
  if decision then
    return share(decision, prior)
  end
  if named or prior.status == 'unknown' then
    return share('done', prior)
  end
  if prior.status == 'succeeded' and input.rerun ~= 'always' then
    local passed = false
    local overtaken = is_action and from_agent and input.rerun ~= 'never' and
      of_this_call(function(other)
        local later = passed
        passed = passed or other.id == prior.id
        return later and other.kind == 'action'
      end)
    if not overtaken then
      return share('done', prior)
    end
    doubt = 'done_before'
  end
end

if not ledger_key and (input.prerequisites[1] or input.rerun == 'never') then
  return reply('refuse', 'needs_call_id')
end
local unmet = {}
for _, tool in ipairs(input.prerequisites) do
  unmet[#unmet + 1] = not ledger['ok ' .. tool] and tool or nil
end
if unmet[1] then
  return reply('refuse', 'prerequisites ' .. table.concat(unmet, ' '))
end
if input.rerun == 'never' and of_this_call(function(other) return other.tool == run.tool end) then
  return reply('refuse', 'once_per_call')
end

if from_agent and is_action and not doubt then
  doubt = of_this_call(function(other)
    if other.tool == run.tool and other.status == 'unknown' then
      return 'similar_unknown'
    end
    -- The agent was told that a background run had started, so its next request is not a retry.
    return other.tool == run.tool and UNFINISHED[other.status] and other.queue == 'live' and
      'similar_pending'
  end)
  for _, fingerprint in ipairs(not ledger_key and run.fingerprints or {}) do
    local recent = latest_of(load_run(call('GET', '$recent' .. fingerprint) or nil))
    if recent and recent.status == 'failed' then
      prior = recent
    elseif recent and recent.confirmed and input.confirmed then
      return reply('refuse', 'just_confirmed')
    elseif recent then
      doubt = 'recent'
    end
  end
end
doubt = doubt or from_agent and input.confirm and 'confirm'

if doubt then
  -- The question holds the id of the request that raised it, which cannot answer it by a retry.
  local asked = false
  for _, fingerprint in ipairs(run.fingerprints) do
    local by = ledger['asked ' .. fingerprint] or
      not ledger_key and call('GET', '$asked' .. fingerprint)
    asked = asked or by and by ~= run.id
  end
  run.confirmed = asked and input.confirmed or nil
  for _, fingerprint in ipairs(not run.confirmed and run.fingerprints or {}) do
    if ledger_key then
      call('HSET', ledger_key, 'asked ' .. fingerprint, run.id)
      keep_for_call(ledger_key)
    else
      call('SET', '$asked' .. fingerprint, run.id, 'PX', ASKED_MS)
    end
  end
  if not run.confirmed then
    return reply('ask', doubt)
  end
end

if input.full then
  return reply('full')
end

if ledger_key then
  for _, fingerprint in ipairs(run.fingerprints) do
    call('HSET', ledger_key, fingerprint, run.id)
    if ledger['asked ' .. fingerprint] then
      call('HDEL', ledger_key, 'asked ' .. fingerprint)
    end
  end
  if is_action or input.rerun ~= 'always' then
    call('HSET', ledger_key, 'runs', (ledger.runs or '') .. ' ' .. run.id)
    run.keep_until = now + $call_idle_ms
  end
  keep_for_call(ledger_key, run.timeout_ms)
  local memory = fields_of('$memory' .. run.ledger)
  if next(memory) then
    run.memory, run.masked_memory = memory, {}
    for name in pairs(memory) do
      run.masked_memory[name] = ledger['masked ' .. name]
    end
  end
elseif from_agent then
  for _, fingerprint in ipairs(run.fingerprints) do
    call('DEL', '$asked' .. fingerprint)
    if is_action then
      call('SET', '$recent' .. fingerprint, run.id, 'PX', RECENT_MS)
      run.keep_until = now + RECENT_MS
    end
  end
end
if input.idempotency_key then
  remember_key(run.id)
  run.keep_until = math.max(run.keep_until or 0, now + 2 * DAY_MS)
end
if run.call and (input.context or call('EXISTS', '$call' .. run.call) == 1) then
  call('RPUSH', '$call_runs' .. run.call, run.id)
end
if prior and prior.status == 'failed' then
  prior.replaced_by = run.id
  save_run(prior)
end

run.status = nil
run.waiting_until = input.wait_ms and now + input.wait_ms
if input.owner then
  take_run(run, input.owner, run.id)
else
  run.publish = true
  set_expiry(run, now + run.timeout_ms)
  queue_run(run)
end
return reply('new', save_run(run))

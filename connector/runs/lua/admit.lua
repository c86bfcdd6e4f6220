-- Decides what one request means, and stores a new run before anyone is told of it.
-- Invariant: an action that is in flight, done or unknown is not started again, unless its `rerun`
-- allows that, or the host has asked and the agent has confirmed.
-- Returns a `Verdict`, then a run's record or a reason, then the call's record id.
local request, run = input, input.run
local from_agent = not request.direct
local may_doubt = from_agent and run.kind == 'action'

local function reply(verdict, value)
  return {verdict, value or '', run.call}
end

local function share(verdict, prior)
  if request.idempotency_key then
    prior.key_expires = remember_key(request.idempotency_key, prior.id)
  end
  return reply(verdict, save_run(prior))
end

local function launch()
  if request.definition then
    keep_definition(run, request.definition)
  end
  if request.owner then
    take_run(run, request.owner, run.id)
  else
    run.publish = true
    set_expiry(run, now + run.timeout_ms)
    queue_run(run)
  end
  return reply('new', save_run(run))
end

-- With the ending that is `cached`, it ends as it starts.
local function start_run(prior, cached)
  forget_question(request)
  register_run(request)
  run.replay_of = request.replays and prior and (prior.replay_of or prior.id) or request.replays
  -- A replay brings the variables of the run that it repeats, and leaves the call's alone.
  if run.ledger and not request.replays then
    copy_variables(run, request.ledger)
    forget_variables(run)
  end
  if run.call then
    add_to_call(run.call, run.id)
  end
  if prior and may_run_again(prior) then
    if prior.progress then -- Only the steps that are left will be done.
      run.progress, run.steps, run.acted = prior.progress, prior.steps, true
      forget_values(prior)
    end
    prior.replaced_by = run.id
    save_run(prior)
    if request.replays and prior.kind == 'action' then
      flag_replayed_caller(run)
    end
  end
  run.waiting_until = request.wait_ms and now + request.wait_ms
  if cached then
    run.cached = cached.read_at
    return reply('new', finish_run(run, cached))
  end
  return launch()
end

local function start_prefetch()
  local is_wanted = not (request.full or request.paused) and may_reuse(request) and
    not cached_ending(request.reuse) and is_first_for_tool(run)
  if not is_wanted then
    return reply('ignore')
  end
  run.call = call_id_of(run.ledger)
  run.keep_until = now + request.reuse.fresh_ms
  run.cache_key, run.cache_ms = request.reuse.cache_key, request.reuse.cache_ms
  add_to_call(run.call, run.id)
  copy_variables(run, request.ledger)
  redis.call('HSET', keys.ledger .. run.ledger, 'ahead ' .. request.reuse.digest, run.id)
  return launch()
end

-- Answers a lookup from its prefetch or from the cache, where it can.
local function start_reusing(prior)
  local reuse = request.reuse
  if reuse.fresh_ms and run.ledger then
    is_first_for_tool(run)
    local ahead = take_over_prefetch(request)
    if ahead then
      if not redis.call('LPOS', keys.call_runs .. run.call, ahead.id) then
        add_to_call(run.call, ahead.id) -- It began before the call had a record.
      end
      return reply('prefetched', save_run(ahead))
    end
  end
  local cached = cached_ending(reuse)
  if not cached then
    run.cache_key, run.cache_ms = reuse.cache_key, reuse.cache_ms
  end
  return start_run(prior, cached)
end

local _, stored = load_run(run.id)
if stored then
  return {'new', stored} -- This is the script's second run, after a lost reply.
end

-- A write that changes nothing, and that only a full Redis refuses. A repeat is still answered.
if type(redis.pcall('SETRANGE', keys.reserve, 0, '')) == 'table' then
  use_reserve()
  request.full = true
end

-- A request that there is no room for opens no call, or a flood of them would go on filling Redis.
if request.context and (not request.full or state_of(call_id_of(request.context.ledger))) then
  local requests
  run.call, requests = touch_call(request.context, {run.tool})
  if requests > settings.max_requests then
    return reply(requests == settings.max_requests + 1 and 'refuse' or 'ignore', 'too_many')
  end
end
request.ledger = run.ledger and open_ledger(run.ledger) or {}
if run.prefetch then
  return start_prefetch()
end

local prior, named, archived = find_prior(request)
if archived then
  return reply('archived', archived)
end
if prior and request.direct and not request.replays and not has_same_arguments(run, prior) then
  return reply('conflict', 'other_arguments')
end

local doubt
if prior then
  local verdict = join_or_claim(prior, request.wait_ms, from_agent and 'repeat')
  local is_stuck = prior.status == 'unknown' or (prior.status == 'partial' and not prior.progress)
  local was_replayed = request.first_replay and prior.id ~= request.replays
  if verdict or named or is_stuck or was_replayed then
    return share(verdict or 'done', prior)
  end
  if prior.status == 'succeeded' and request.rerun ~= 'always' then
    local may_be_new = may_doubt and request.rerun ~= 'never' and
      (was_overtaken(prior, request.ledger) or reads_new_values(prior, request))
    if not may_be_new then
      return share('done', prior)
    end
    doubt = 'done_before'
  end
end

if request.paused then
  return reply('paused')
end

request.repeats = prior and prior.id
local refusal = refusal_of(request)
if refusal then
  return reply('refuse', refusal)
end

local twin = may_doubt and not run.ledger and recent_twin(run)
local is_named_by_key = twin and prior and twin.id == prior.id
if is_named_by_key or (twin and twin.status == 'failed') then
  prior = twin
elseif twin and twin.confirmed and request.confirmed then
  return reply('refuse', 'just_confirmed')
elseif twin then
  prior = prior or twin -- If it was partly done, and the caller agrees, the rest is done.
  doubt = 'recent'
end
doubt = doubt or may_doubt and similar_run_doubt(request)
doubt = doubt or from_agent and request.confirm and 'confirm'
if doubt then
  if not (request.confirmed and was_asked(request)) then
    note_question(run)
    return reply('ask', doubt)
  end
  run.confirmed = true
end

if request.full then
  return reply('full')
end
if may_reuse(request) then
  return start_reusing(prior)
end
return start_run(prior)

-- Writes each workspace's batch of answers: requests that were over before Redis heard of them, and
-- what the agent was told about other runs. Invariant: a batch is applied once.
-- Returns the workspace and ledger of each call that has reached its limit, and any errors.
local MOST_TOLD = 8
local BACKLOG_BYTES = 256 * 1024

local function store_run(raw, call_id)
  local run = cjson.decode(raw)
  if redis.call('EXISTS', keys.run .. run.id) == 1 then
    return -- Its admission reached Redis after all.
  end
  run.call = call_id or run.call
  if run.unadmitted and run.kind == 'action' then
    link_to_twin(run)
  end
  if run.replaced_by == run.id then
    return -- It reached Redis too, and has since left for SQL.
  end
  if run.ledger then
    forget_variables(run)
  end
  if call_id then
    add_to_call(call_id, run.id)
  end
  emit('run.' .. run.status, run.id, save_run(run))
end

-- In a crowded Redis, lookups alone open no new call: the room is kept for actions.
local function has_room_for(batch, context)
  return not (batch.crowded or batch.over_share) or state_of(call_id_of(context.ledger))
end

-- Redis is asked here and now, since a burst can fill it between two of a process's measurements.
local function would_pile_up(batch)
  local backlog = redis.call('MEMORY', 'USAGE', keys.lookups) or 0
  if backlog <= BACKLOG_BYTES or batch.over_share then
    return backlog > BACKLOG_BYTES
  end
  local info = redis.call('INFO', 'memory')
  local function bytes(name)
    return tonumber(string.match(info, '\n' .. name .. ':(%d+)') or 0)
  end
  local used = bytes('used_memory') - bytes('mem_not_counted_for_evict') + batch.lookup_bytes
  local limit = bytes('maxmemory')
  return limit > 0 and backlog > input.share_of_free * (input.full_at * limit - used)
end

local function note_hearing(run, reply)
  if UNFINISHED[run.status] and reply.way == 'reply' then
    -- The process that ran it answered before it could store the outcome.
    mark_heard(run, 'reply')
    run.heard_early = true
  elseif reply.status ~= run.status or not (UNTOLD[run.heard] or run.heard == 'unheard') then
    return
  elseif reply.way == 'missed' then
    if run.heard == 'due' then
      mark_late(run)
    end
  elseif reply.way == 'silenced' then
    run.replied = true
    if run.push and run.heard == 'due' then
      mark_late(run) -- The push makes the agent speak.
    elseif run.heard ~= 'unheard' and not run.push then
      mark_unheard(run)
    end
  elseif reply.way and not (run.heard == 'unheard' and call_has_ended(run)) then
    mark_heard(run, reply.way)
  end
end

local spent, errors = {}, {}

local function write_batch(batch, records)
  local call_ids = {}
  for index, group in ipairs(batch.groups) do
    local call_id, requests
    for _, context in ipairs(group.contexts) do
      if context.secrets or group.runs[1] or has_room_for(batch, context) then
        call_id, requests = touch_call(context, requests and {} or group.tools)
      end
    end
    if call_id and requests >= settings.max_requests then
      spent[#spent + 1] = {workspace, group.contexts[1].ledger}
    end
    if call_id and group.lookups[1] then
      add_to_call(call_id, unpack(group.lookups))
    end
    for _, raw in ipairs(group.runs) do
      store_run(raw, call_id)
    end
    call_ids[index] = call_id or '-'
  end

  -- Lookups and refusals that will never change get no key. They go straight to their own stream.
  -- They may not pile up there, in the room of actions or of other workspaces.
  if batch.lookup_count > 0 and would_pile_up(batch) then
    batch.dropped = batch.dropped + batch.lookup_count
  elseif batch.lookup_count > 0 then
    redis.call('XADD', keys.lookups, '*', 'workspace', workspace, 'count', batch.lookup_count,
      'calls', table.concat(call_ids, ' '), 'records', records)
  end
  if batch.dropped > 0 then
    note_change('dropped', now_text .. ' ' .. batch.dropped)
  end

  for _, reply in ipairs(batch.replies) do
    local run = load_run(reply.id)
    if run then
      run.told = run.told or {}
      run.told[math.min(#run.told + 1, MOST_TOLD)] = reply.told
      note_hearing(run, reply)
      save_run(run)
    end
  end
end

if redis.call('GET', keys.journal .. input.process) == input.id then
  return {spent, errors}
end
use_reserve()
redis.call('SET', keys.journal .. input.process, input.id, 'EX', 3600)

local offset = 0
for _, batch in ipairs(input.batches) do
  enter_workspace(batch.workspace)
  local records = string.sub(ARGV[3], offset + 1, offset + batch.lookup_bytes)
  offset = offset + batch.lookup_bytes
  local written, problem = pcall(write_batch, batch, records) -- A bad one must harm no other.
  if not written then
    errors[#errors + 1] = type(problem) == 'table' and problem.err or problem
  end
end
return {spent, errors}

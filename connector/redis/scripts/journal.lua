-- Writes a batch of what was answered: runs that were over before Redis heard of them, and what the
-- agent was told about other runs. Invariant: a batch is applied once.
-- Returns the ledgers of the calls that have reached their limit.

local MOST_TOLD = 8

if call('GET', '$journal' .. input.process) == input.batch then
  return {}
end
use_reserve()
call('SET', '$journal' .. input.process, input.batch, 'EX', 3600)

local spent = {}

-- A request that Redis missed may have a twin that ran, before the outage or after it. The two are
-- linked as `admit` would have linked them, so that a replay of this one cannot double the other.
local function link_to_twin(run)
  local key = run.unadmitted ~= '' and '$idempotency' .. run.unadmitted
  local ledger = run.ledger and '$ledger' .. run.ledger
  local twin = key and call('GET', key)
  for _, fingerprint in ipairs(run.fingerprints) do
    twin = twin or ledger and call('HGET', ledger, fingerprint) or
      not ledger and call('GET', '$recent' .. fingerprint)
  end
  if twin then
    run.replaced_by = twin
    return save_run(run)
  end
  if key then
    call('SET', key, run.id, 'EX', 2 * 86400)
  end
  for _, fingerprint in ipairs(run.fingerprints) do
    if ledger then
      call('HSET', ledger, fingerprint, run.id)
      keep_for_call(ledger)
    else
      call('SET', '$recent' .. fingerprint, run.id, 'EX', 60)
    end
  end
  return cjson.encode(run)
end

-- Each of `runs` is its id, tool, status and record; the record lacks only its call.
local function record(runs, call_id)
  local ids = {}
  for index = 1, #runs, 4 do
    local id, tool, status, raw = runs[index], runs[index + 1], runs[index + 2], runs[index + 3]
    if call_id then
      raw = '{"call":"' .. call_id .. '",' .. string.sub(raw, 2)
    end
    if call('SET', '$run' .. id, raw, 'NX') then
      ids[#ids + 1] = id
      gather('ZADD', '$runs' .. status, id)
      gather('ZADD', '$runs' .. status .. ':' .. tool, id)
      archive(id, #raw + RUN_OVERHEAD)
      local failed = status == 'failed' and load_run(id)
      if failed and failed.unadmitted and failed.kind == 'action' then
        raw = link_to_twin(failed)
      end
      count('runs:' .. status)
      if status ~= 'refused' then
        emit('run.' .. status, id, tool, raw)
      end
    end
  end
  if call_id and ids[1] then
    call('RPUSH', '$call_runs' .. call_id, unpack(ids))
  end
end

for _, group in ipairs(input.groups) do
  local call_id, requests
  if group.context then
    call_id, requests = touch_call(group.context, group.requests)
    if requests >= $max_requests then
      spent[#spent + 1] = group.context.ledger
    end
  end
  record(group.runs, call_id)
end

for _, telling in ipairs(input.tellings) do
  local run = load_run(telling.id)
  if run then
    run.told = run.told or {}
    run.told[math.min(#run.told + 1, MOST_TOLD)] = telling.told
    if UNFINISHED[run.status] and telling.way == 'reply' then
      -- The process that ran it answered before it could store the outcome.
      mark_heard(run, 'reply')
      run.heard_early = true
    elseif telling.status == run.status and (UNTOLD[run.heard] or run.heard == 'unheard') then
      if telling.way == 'missed' then
        if run.heard == 'due' then
          mark_late(run)
        end
      elseif telling.way == 'silenced' then
        run.replied = true
        if run.heard ~= 'unheard' then
          mark_unheard(run)
        end
      elseif telling.way and not (run.heard == 'unheard' and call_has_ended(run)) then
        mark_heard(run, telling.way)
      end
    end
    save_run(run)
  end
end

for name, amount in pairs(input.counts) do
  count(name, amount)
end
trim_history(input.history_cap, 2000)
return spent

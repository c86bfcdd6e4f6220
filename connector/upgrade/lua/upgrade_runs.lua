-- Gives runs the fields of format 2. Invariant: while `input.shared`, an old process can still
-- read and perform each of them. Returns the unfinished ones whose values are not yet encrypted.
local old = input.old

local function was_dealt_with(run)
  local cancelled = run.follow_up and string.find(run.outcome or '', 'was cancelled before')
  if run.heard == 'unheard' then
    return not run.version and not redis.call('ZSCORE', old.unheard, run.id)
  end
  return cancelled or string.find(run.finished_by or '', '^person_')
end

-- A new process does not keep the old lists up to date when it ends a run.
local function list_as_finished(run)
  for status in pairs(UNFINISHED) do
    if redis.call('ZREM', old.runs .. status, run.id) == 1 then
      redis.call('ZREM', old.runs .. status .. ':' .. run.tool, run.id)
      redis.call('ZADD', old.runs .. run.status, 0, run.id)
      redis.call('ZADD', old.runs .. run.status .. ':' .. run.tool, 0, run.id)
    end
  end
end

local function convert(run, encrypted)
  run.dismissed = run.dismissed or was_dealt_with(run) and true or nil
  run.rung_back = run.rung_back or not run.version and run.dismissed or nil
  if run.ledger and run.keep_until then
    local listed = redis.call('HGET', keys.ledger .. run.ledger, 'runs') or ''
    run.in_ledger = string.find(listed, run.id, 1, true) and true or run.in_ledger
  end
  if not UNFINISHED[run.status] then
    run.input, run.memory, run.values, run.variables = nil, nil, nil, nil
    list_as_finished(run)
  elseif encrypted then
    run.values, run.variables = encrypted.values, next(encrypted.variables) and encrypted.variables
  end
  if not input.shared then
    run.history = nil
    if run.values then
      run.input, run.memory = nil, nil
    end
    if (run.keep_until or 0) > now + 60000 then
      run.keep_until = nil -- A key or a ledger needs it that long, and each now says so itself.
    end
  end
  save_run(run)
end

use_reserve()
local unencrypted = {}
for _, id in ipairs(input.ids) do
  local run, raw = load_run(id)
  local encrypted = input.encrypted[id]
  if run and UNFINISHED[run.status] and not (run.values or encrypted) then
    unencrypted[#unencrypted + 1] = raw
  elseif run and (input.changed or encrypted or not UNFINISHED[run.status]) then
    convert(run, encrypted)
  end
end
return unencrypted

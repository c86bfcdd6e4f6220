-- What a call remembers. Invariant: a variable holds what the latest run that remembers it found,
-- or nothing. So a run forgets its variables as it starts, and sets them only if it succeeds.

-- `forms` are the value encrypted, and the value masked.
local function set_variable(ledger_id, name, forms)
  redis.call('HSET', keys.variables .. ledger_id, name, forms[1])
  redis.call('HSET', keys.ledger .. ledger_id, 'masked ' .. name, forms[2])
  keep_for_call(keys.variables .. ledger_id)
  keep_for_call(keys.ledger .. ledger_id)
end

-- Gives a new run its own copy of the variables, which later runs cannot change.
local function copy_variables(run, ledger)
  local variables = fields_of(keys.variables .. run.ledger)
  if next(variables) then
    run.variables, run.masked_memory = variables, {}
    for name in pairs(variables) do
      run.masked_memory[name] = ledger['masked ' .. name]
    end
  end
end

local function forget_variables(run)
  local key = keys.ledger .. run.ledger
  for _, name in ipairs(run.remembers or {}) do
    -- Ids sort by time, and the record of a run that Redis missed can come late.
    if run.id > (redis.call('HGET', key, 'writer ' .. name) or '') then
      redis.call('HDEL', keys.variables .. run.ledger, name)
      redis.call('HDEL', key, 'ok ' .. run.tool) -- What it unlocked would now lack a value.
      redis.call('HSET', key, 'writer ' .. name, run.id)
      keep_for_call(key)
    end
  end
end

local function remember_variables(run, remembered)
  for name, forms in pairs(remembered) do
    if (redis.call('HGET', keys.ledger .. run.ledger, 'writer ' .. name) or run.id) == run.id then
      set_variable(run.ledger, name, forms)
    end
  end
end

-- Whether a variable that the tool reads has another value than when `prior` began, as in find,
-- cancel, find another, cancel. The arguments alone would make that a repeat.
local function reads_new_values(prior, request)
  for name, value in pairs(prior.masked_memory or {}) do
    local is_read = not request.reads or request.reads[name]
    local is_own = request.ledger['writer ' .. name] == prior.id
    if is_read and not is_own and (request.ledger['masked ' .. name] or value) ~= value then
      return true
    end
  end
end

local function was_superseded(run, ledger)
  for _, name in ipairs(run.remembers or {}) do
    if ledger['writer ' .. name] ~= run.id then
      return true
    end
  end
end

-- Overwrites the personal fields of one run or call. Invariant: the record is finished, and what
-- tells a repeat from a new request stays. Returns 0 if a run has changed since it was read.
use_reserve()
redis.call('DEL', keys.cache_ends) -- Any cached result may name the caller.
for _, name in ipairs(redis.call('HKEYS', keys.cache)) do
  if not string.find(name, '^changed ') then
    redis.call('HDEL', keys.cache, name)
  end
end
if input.run then
  local run = load_run(input.run)
  if not run or (run.version or 0) ~= input.version then
    return 0
  end
  for name, value in pairs(input.fields) do
    run[name] = value or nil
  end
  forget_stop(run)
  save_run(run)
  return 1
end

for _, id in ipairs(input.calls) do
  if state_of(id) == 'ended' then
    for name, value in pairs(input.fields) do
      redis.call('HSET', keys.call .. id, name, value)
    end
  end
end
for _, id in ipairs(input.ledgers) do
  redis.call('DEL', keys.variables .. id, keys.call_secrets .. id)
  for _, name in ipairs(redis.call('HKEYS', keys.ledger .. id)) do
    if name == 'dialled' or name == 'control' or string.find(name, '^masked ') or
      string.find(name, '^found ') then
      redis.call('HDEL', keys.ledger .. id, name)
    end
  end
end
return 1

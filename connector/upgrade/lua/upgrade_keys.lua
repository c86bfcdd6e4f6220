-- Format 1 stored an agent's Idempotency-Key under its digest, and format 2 adds the call and the
-- arguments. Invariant: a request that was made under one name is found under the other.
use_reserve()

local function copy_key(from, to)
  local id = redis.call('GET', keys.idempotency .. from)
  local left = redis.call('PTTL', keys.idempotency .. from)
  if id and left > 0 then
    redis.call('SET', keys.idempotency .. to, id, 'NX', 'PX', left)
  end
end

for digest, on_call in pairs(input.to_old or {}) do
  copy_key(on_call, digest)
end

for _, digest in ipairs(input.to_new or {}) do
  local run = not string.find(digest, ':') and load_run(recall_key(digest))
  if run and run.fingerprints then
    copy_key(digest, digest .. ':' .. (run.ledger or '') .. ':' .. run.fingerprints[1])
    if input.marks_runs and not run.key_expires then
      run.key_expires = now + redis.call('PTTL', keys.idempotency .. digest)
      save_run(run)
    end
  end
end
return 1

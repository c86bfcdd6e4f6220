-- An Idempotency-Key names the run or the call that it created, for a fixed time.

local function recall_key(digest)
  return digest and redis.call('GET', keys.idempotency .. digest) or nil
end

-- Returns when the key will be forgotten. History keeps its record until then.
local function remember_key(digest, id)
  redis.call('SET', keys.idempotency .. digest, id, 'PX', settings.idempotency_ms)
  return now + settings.idempotency_ms
end

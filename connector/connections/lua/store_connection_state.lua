-- Stores a connection's state, which is its version and then the encrypted record.
-- Invariant: a later version is never replaced by an earlier one. Returns what is stored.
use_reserve()
local key = keys.connection .. input.identity
local stored = redis.call('GET', key)
if stored and string.sub(stored, 1, #input.version) > input.version then
  return stored
end
stored = input.version .. ' ' .. input.record
redis.call('SET', key, stored)
return stored

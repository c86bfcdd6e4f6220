-- Notes that a platform was asked about a call and did not say. Invariant: it is asked again, less
-- and less often, until the call's time is up.

use_reserve()
local key = '$call' .. input.id
local created, closed = unpack(call('HMGET', key, 'created', 'closed'))
if created and not closed then
  call('HSET', key, 'asked', now_text)
  call('HINCRBY', key, 'polls', 1)
  review_call(input.id, input.poll_ms)
end
return 1

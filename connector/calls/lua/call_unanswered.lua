-- Notes that a platform was asked about a call and did not say. Invariant: it is asked again, less
-- and less often, until the call's time is up.
use_reserve()
if (state_of(input.id) or 'ended') ~= 'ended' then
  redis.call('HSET', keys.call .. input.id, 'asked', now_text)
  redis.call('HINCRBY', keys.call .. input.id, 'polls', 1)
  review_call(input.id, input.poll_ms)
end
return 1

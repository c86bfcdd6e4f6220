-- Notes that the workspace has a call, for the next `input.ms`, and forgets those that have none.
use_reserve()
redis.call('ZREMRANGEBYSCORE', keys.on_call, '-inf', now)
redis.call('ZADD', keys.on_call, now + input.ms, workspace)
redis.call('PEXPIRE', keys.on_call, input.ms)

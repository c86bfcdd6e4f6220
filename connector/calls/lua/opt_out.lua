-- Notes that a number must not be called. Invariant: it binds from this moment, and stays here
-- until its job has put it in SQL.
use_reserve()
redis.call('HSETNX', keys.opt_outs, input.number, input.source)
enqueue({queue = 'live', task = 'store_opt_outs', subject = 'all'})
return 1

-- Keeps a worker's report on itself for a few seconds, even while Redis is full.

use_reserve()
redis.call('SET', keys.worker_report .. input.process, input.report, 'PX', input.lasts_ms)
return 1

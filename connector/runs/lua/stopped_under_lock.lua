-- Returns the run that stopped halfway under a lock, if no other has acted under it since.
-- Invariant: it changes nothing.

return redis.call('GET', keys.lock_stopped .. input.name)

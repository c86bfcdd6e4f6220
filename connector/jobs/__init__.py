"""Background jobs: the RQ worker, timers, and recovery from a dead process."""

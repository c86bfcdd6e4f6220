"""Runs a job at a time. Scripts do the same with `schedule` in lua/lib/timers.lua."""

from datetime import datetime

import msgspec

from connector.redis.connection import RedisStore


class Job(msgspec.Struct, frozen=True):
    task: str  # The name of a function in connector.tasks.
    subject: str  # Its argument.
    queue: str = "background"


class Scheduler:
    """A job has one time, and is queued once however many processes ask for it."""

    def __init__(self, store: RedisStore) -> None:
        self._store = store

    def run_at(self, job: Job, moment: datetime) -> None:
        self._store.script("schedule", {"job": job, "at": round(moment.timestamp() * 1000)})

    def cancel(self, job: Job) -> None:
        self._store.script("schedule", {"job": job})

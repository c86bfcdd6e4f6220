"""A worker process's two RQ workers, each with slots of its own."""

import time

import redis

from connector.jobs.worker import ThreadedWorker
from connector.redis.connection import RedisStore
from connector.redis.keys import QUEUES
from connector.settings import Settings


class WorkerPool:
    def __init__(
        self, settings: Settings, store: RedisStore, process: str, context: object
    ) -> None:
        """Each job's function is called with `context`, then the job's arguments."""
        slots = {
            QUEUES["live"]: settings.live_slots,
            QUEUES["background"]: settings.background_slots,
        }
        connection = redis.Redis(connection_pool=store.new_pool())
        self._workers = [
            ThreadedWorker(name, count, store, connection, process, context)
            for name, count in slots.items()
        ]

    def start(self) -> None:
        for worker in self._workers:
            worker.start()

    def stop(self, seconds: float) -> bool:
        """Take no more jobs, and wait for those in hand. False if some outlast `seconds`."""
        deadline = time.monotonic() + seconds
        for worker in self._workers:
            worker.stop_taking()
        drained = [worker.drain(deadline) for worker in self._workers]
        return all(drained)

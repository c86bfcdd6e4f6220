"""Copies what has changed in Redis into SQL, a batch at a time, and then lets Redis forget it."""

import time
from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection

from connector.database.connection import HISTORY_LOCK, Database
from connector.history.changes import Batch, acknowledge, read_batch
from connector.history.writing import Writer
from connector.jobs.loops import Loop
from connector.logs import log
from connector.redis import keys
from connector.redis.connection import RedisStore
from connector.redis.leases import Lease
from connector.redis.memory import MemoryBudget

ARCHIVE_EVERY = 0.1
STAND_IN_EVERY = 0.3
OVERDUE_MS = 2000
MOST_DROPPED_AT_ONCE = 20


class Archiver:
    """One worker has the lease. While none does, other processes stand in, so history goes on."""

    def __init__(
        self,
        store: RedisStore,
        database: Database,
        lease: Lease,
        on_deliveries: Callable[[], object],
        *,
        leads: bool,
    ) -> None:
        self._store = store
        self._database = database
        self._lease = lease
        self._on_deliveries = on_deliveries
        self._leads = leads
        self._loop = Loop("archiver", self._step)

    def start(self) -> None:
        self._loop.start()

    def stop(self) -> None:
        self._loop.stop()
        self._lease.release()

    def catch_up(self, seconds: float = 5) -> None:
        """Archive what is waiting now, whoever has the lease."""
        give_up = time.monotonic() + seconds
        while self.archive() and time.monotonic() < give_up:
            pass

    def archive(self) -> bool:
        """One batch. Returns whether more is waiting."""
        batch = read_batch(self._store)
        if batch.entries:
            versions, queued = self._database.write(lambda sql: _write(sql, batch), HISTORY_LOCK)
            if queued:
                self._on_deliveries()
            acknowledge(self._store, batch, versions)
        return batch.is_full

    def _step(self) -> float:
        is_mine = self._lease.hold() if self._leads else self._lease.is_free()
        if is_mine and self.archive():
            return 0
        return ARCHIVE_EVERY if self._leads else STAND_IN_EVERY


def make_room(store: RedisStore, budget: MemoryBudget) -> None:
    """While SQL is not taking records and Redis is crowded, those of lookups go first."""
    while budget.crowded and store.command(
        "XRANGE", keys.LOOKUPS, "-", store.now() - OVERDUE_MS, "COUNT", 1
    ):
        log(
            "history.dropped",
            "error",
            batches=store.script("drop_lookups", {"most": MOST_DROPPED_AT_ONCE}),
        )
        budget.measure()


def _write(connection: Connection, batch: Batch) -> tuple[dict[str, Any], bool]:
    versions, queued = {}, False
    for workspace, changes in batch.by_workspace.items():
        writer = Writer(connection, workspace)
        versions[workspace] = writer.write(changes)
        queued = queued or writer.queued_deliveries
    return versions, queued

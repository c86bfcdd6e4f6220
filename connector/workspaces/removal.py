"""Deletes a removed workspace's data from SQL and Redis, in batches that hold up no other work.

It is swept twice: once every process has noticed, and again once the requests that were in hand
have been answered. Only then is its name free. Any process may do this, and do it again.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any

from sqlalchemy import Connection, Table, select, tuple_

from connector.database.connection import HISTORY_LOCK, Database
from connector.database.tables import metadata, workspaces
from connector.database.workspace_tables import profiles
from connector.redis import keys
from connector.redis.connection import RedisStore, fields_of
from connector.settings import MAX_DEADLINE
from connector.workspaces.registry import Registry

NOTICED_SECONDS = 1.0
QUIET_SECONDS = MAX_DEADLINE + 5
LOOK_EVERY = 2.0
BATCH = 300
STREAM_BATCH = 20  # An entry can hold many records.
PAUSE = 0.005


class Remover:
    def __init__(self, registry: Registry, database: Database, store: RedisStore) -> None:
        self._registry = registry
        self._database = database
        self._store = store
        self._swept: set[tuple[str, float]] = set()

    def step(self) -> float:
        """Does what is due for every removal, and returns the seconds until the next look."""
        removals = self._registry.being_removed().items()
        self._swept &= set(removals)
        for name, removed in removals:
            age = time.time() - removed
            is_new = age >= NOTICED_SECONDS and (name, removed) not in self._swept
            if is_new or age >= QUIET_SECONDS:
                self._sweep(name, removed, is_last=age >= QUIET_SECONDS)
        return LOOK_EVERY

    def wait_for(self, name: str, seconds: float) -> None:
        """Sweeps once the removal, if there is one, is this old."""
        if (removed := self._registry.being_removed().get(name)) is not None:
            time.sleep(max(removed + seconds - time.time(), 0))
            self._sweep(name, removed, is_last=seconds >= QUIET_SECONDS)

    def _sweep(self, name: str, removed: float, *, is_last: bool) -> None:
        for _ in self._batches(name):
            time.sleep(PAUSE)
            if self._registry.being_removed().get(name) != removed:
                return  # Another process has finished, so what is there now may be a namesake's.
        self._swept.add((name, removed))
        if is_last:
            self._registry.free_name(name)

    def _batches(self, name: str) -> Iterator[None]:
        """Yields before each deletion."""
        deletions = (self._timers, self._jobs, self._held_runs, self._keys, self._entries)
        for commands in (batch for deletion in deletions for batch in deletion(name) if batch):
            yield
            self._store.commands(commands)
        for table in metadata.sorted_tables[::-1]:
            if "workspace" in table.c and table is not profiles:
                while self._database.write(_delete_batch(table, name), HISTORY_LOCK):
                    yield

    def _scan(self, *command: str, match: str) -> Iterator[list[str]]:
        cursor = None
        while cursor != "0":
            scan = (*command, cursor or "0", "MATCH", match, "COUNT", str(BATCH))
            reached, found = self._store.command(*scan)
            cursor = str(reached)
            yield found

    def _timers(self, name: str) -> Iterator[list[Any]]:
        for found in self._scan("ZSCAN", keys.TIMERS, match=f"* {name} *"):
            yield [("ZREM", keys.TIMERS, each) for each in found[::2] if each.split()[1] == name]

    def _keys(self, name: str) -> Iterator[list[Any]]:
        for found in self._scan("SCAN", match=f"{keys.workspace_prefix(name)}*"):
            yield [("UNLINK", key) for key in found]

    def _held_runs(self, name: str) -> Iterator[list[Any]]:
        for process in self._store.command("ZRANGE", keys.PROCESSES, 0, -1):
            held = keys.PROCESS_RUNS + process
            for found in self._scan("SSCAN", held, match=f"{name} *"):
                yield [("SREM", held, each) for each in found]

    def _jobs(self, name: str) -> Iterator[list[Any]]:
        """One that moves meanwhile is missed. It then finds no workspace, and does nothing."""
        store, ours = self._store, f"{name}:"
        for queue in keys.QUEUES.values():
            lanes = store.command("ZRANGE", keys.LANES + queue, 0, -1)
            main = keys.RQ_QUEUE + queue
            for key in (main, *(f"{main}:{lane}" for lane in lanes if lane.startswith(ours))):
                start = 0
                while ids := store.command("LRANGE", key, start, start + BATCH - 1):
                    found = store.commands([("HGET", keys.RQ_JOB + id, "lane") for id in ids])
                    pairs = zip(ids, found, strict=True)
                    gone = [id for id, lane in pairs if lane and lane.startswith(ours)]
                    start += len(ids) - len(gone)
                    removals = [("LREM", key, 1, id) for id in gone]
                    yield [*removals, *(("DEL", keys.RQ_JOB + id) for id in gone)]

    def _entries(self, name: str) -> Iterator[list[Any]]:
        for stream in (keys.CHANGES, keys.LOOKUPS, keys.SET_ASIDE):
            start, end = "-", self._store.now()
            while found := self._store.command("XRANGE", stream, start, end, "COUNT", STREAM_BATCH):
                start = f"({found[-1][0]}"
                ours = (id for id, flat in found if fields_of(flat).get("workspace") == name)
                yield [("XDEL", stream, id) for id in ours]


def _delete_batch(table: Table, name: str) -> Callable[[Connection], int]:
    batch = select(*table.primary_key).where(table.c.workspace == name).limit(BATCH)
    no_namesake = ~select(workspaces.c.name).filter_by(name=name).exists()
    delete = table.delete().where(tuple_(*table.primary_key).in_(batch), no_namesake)
    return lambda sql: sql.execute(delete).rowcount

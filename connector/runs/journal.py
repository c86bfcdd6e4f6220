"""Writes what was answered to Redis in batches, off the path of the answer."""

import threading
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import redis

from connector.jobs.loops import Loop
from connector.jobs.shares import IsShared, Shares, alone
from connector.logs import log
from connector.model import Kind, RunStatus, new_id
from connector.redis.connection import RedisStore
from connector.redis.memory import FULL_AT, SHARE_OF_FREE, MemoryBudget
from connector.runs.record import Run, Told, to_json
from connector.settings import KIB, MIB

FLUSH_EVERY = 0.025
LARGEST_BATCH = 250
LARGEST_BATCH_BYTES = 256 * KIB  # The archiver cannot read a batch in parts.
MOST_HELD_BYTES = 32 * MIB  # While Redis is away. Past this, only the log has a lookup.
MOST_SPENT_CALLS = 10_000
NEVER_CHANGE = (RunStatus.SUCCEEDED, RunStatus.REFUSED)


class Finished(NamedTuple):
    run: Run
    json: str
    context: dict[str, str] | None
    counted: bool


@dataclass(slots=True)
class Batch:
    """One workspace's entries, in the form that journal.lua takes."""

    groups: dict[str | None, dict[str, Any]] = field(default_factory=dict)  # By ledger.
    replies: list[dict[str, Any]] = field(default_factory=list)
    lookups: list[str] = field(default_factory=list)

    def add(self, entry: Finished, is_tight: bool) -> None:
        run, encoded, context, counted = entry
        ledger = context["ledger"] if context else None
        if (group := self.groups.get(ledger)) is None:
            group = {"index": len(self.groups), "contexts": [], "tools": [], "lookups": []}
            group["runs"] = []
            self.groups[ledger] = group
        if context and (not group["contexts"] or "secrets" in context):
            group["contexts"].append(context)
        if not counted:
            group["tools"].append(run.tool)
        # When room is short a lookup gets no key, so that its record can give way to actions.
        gives_way = is_tight and run.kind is Kind.LOOKUP and not run.remembers
        if (run.told_json or gives_way) and run.status in NEVER_CHANGE:
            group["lookups"].append(run.id)
            self.lookups.append(f"{group['index']} {encoded}")
        else:
            group["runs"].append(encoded)


def read_lookups(entry: Mapping[str, str]) -> Iterator[str]:
    """The records in one entry of the lookups stream, each with the id of its call put in."""
    calls = entry["calls"].split()
    for line in entry["records"].split("\n"):
        index, _, raw = line.partition(" ")
        call = calls[int(index)]
        yield raw if call == "-" else f'{{"call":"{call}",{raw[1:]}'


class Journal:
    def __init__(
        self, store: RedisStore, budget: MemoryBudget, process: str, is_shared: IsShared = alone
    ) -> None:
        self._store = store
        self._budget = budget
        self._process = process
        self._entries: deque[tuple[str, int, Finished | dict[str, Any]]] = deque()
        self._room = Shares(MOST_HELD_BYTES, is_shared)
        self._unsent: dict[str, Batch] = {}
        self._unsent_id = ""
        self._dropped: dict[str, int] = {}
        self._flushing = threading.Lock()
        # The workspace and ledger of each call that is at its limit, oldest first.
        self.spent_calls: dict[tuple[str, str], None] = {}
        self._next_flush = threading.Event()
        self._loop = Loop("journal", self._step)

    def start(self) -> None:
        self._loop.start()

    def record(
        self, workspace: str, run: Run, context: dict[str, str] | None, *, counted: bool = False
    ) -> None:
        """Keep a run that Redis has not seen. `counted` says that its call has counted it."""
        encoded = to_json(run)
        self._hold(workspace, len(encoded), Finished(run, encoded, context, counted))

    def tell(self, workspace: str, run: Run, told: Told, way: str | None) -> None:
        """Note what was said of a stored run. `way` is how its outcome was heard, or was not."""
        encoded = to_json(told)
        reply = {"id": run.id, "told": encoded, "status": run.status, "way": way or False}
        self._hold(workspace, len(encoded), reply)

    def flush(self) -> None:
        """Write all that is held at this moment."""
        with self._flushing:
            self._send()
            left = len(self._entries)
            while left > 0:
                left -= self._take_batches()
                self._send()

    def flush_within(self, seconds: float) -> None:
        """The same, but it waits no longer than this, whatever becomes of Redis."""
        if self._store.healthy:
            flushed = self._next_flush
            self._loop.wake()
            flushed.wait(seconds)

    def close(self) -> None:
        self._loop.stop(0)
        self.flush()

    def _step(self) -> float:
        flushed, self._next_flush = self._next_flush, threading.Event()
        self.flush()
        flushed.set()
        return FLUSH_EVERY

    def _hold(self, workspace: str, size: int, entry: Finished | dict[str, Any]) -> None:
        if not self._room.allows(workspace):
            self._dropped[workspace] = self._dropped.get(workspace, 0) + 1
            return
        self._room.take(workspace, size)
        self._entries.append((workspace, size, entry))

    def _take_batches(self) -> int:
        """Returns how many entries were taken."""
        taken = taken_bytes = 0
        self._unsent_id = new_id("batch")
        while self._entries and taken < LARGEST_BATCH and taken_bytes < LARGEST_BATCH_BYTES:
            workspace, size, entry = self._entries.popleft()
            taken, taken_bytes = taken + 1, taken_bytes + size
            self._room.release(workspace, size)
            if (batch := self._unsent.get(workspace)) is None:
                batch = self._unsent[workspace] = Batch()
            if isinstance(entry, dict):
                batch.replies.append(entry)
            else:
                batch.add(entry, self._budget.is_tight)
        return taken

    def _send(self) -> None:
        """The batches stay in `_unsent`, under the same id, until Redis is known to have them."""
        if not self._unsent:
            return
        records = ["\n".join(batch.lookups).encode() for batch in self._unsent.values()]
        batches: list[dict[str, Any]] = [
            {
                "workspace": workspace,
                "groups": list(batch.groups.values()),
                "replies": batch.replies,
                "lookup_count": len(batch.lookups),
                "lookup_bytes": len(lookups),
                "dropped": self._dropped.get(workspace, 0),
                "crowded": self._budget.crowded,
                "over_share": self._budget.is_over_share(workspace),
            }
            for (workspace, batch), lookups in zip(self._unsent.items(), records, strict=True)
        ]
        arguments: dict[str, Any] = {
            "process": self._process,
            "id": self._unsent_id,
            "batches": batches,
        }
        arguments |= {"full_at": FULL_AT, "share_of_free": SHARE_OF_FREE}
        try:
            spent, errors = self._store.script("journal", arguments, payload=b"".join(records))
        except redis.ResponseError as error:  # One bad batch must not stop all later ones.
            spent, errors = [], [str(error)]
        for problem in errors:
            log("history.failed", "error", error=problem)
        for workspace in self._unsent:
            if dropped := self._dropped.pop(workspace, 0):
                log("history.dropped", "error", entries=dropped)
        self._unsent = {}
        self.spent_calls.update(((workspace, ledger), None) for workspace, ledger in spent)
        while len(self.spent_calls) > MOST_SPENT_CALLS:
            del self.spent_calls[next(iter(self.spent_calls))]

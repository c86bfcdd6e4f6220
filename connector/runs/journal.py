"""Writes what was answered to history in batches, off the path of the answer."""

import threading
import time
from collections import Counter, deque
from typing import Any, NamedTuple

from connector.logs import log
from connector.model import new_id
from connector.redis.connection import RedisStore, RedisUnavailable
from connector.redis.memory import MemoryBudget
from connector.runs.record import Run, Told, to_json
from connector.settings import MIB

FLUSH_EVERY = 0.025
LARGEST_BATCH = 250
MOST_HELD_BYTES = 32 * MIB  # While Redis is away. Past this, only the log has a lookup.
MOST_SPENT_CALLS = 10_000

# Answer times are counted by the share of the deadline that they used.
DEADLINE_SHARES = (10, 25, 50, 90)


class Finished(NamedTuple):
    run: Run
    json: str
    context: dict[str, str] | None
    counted: bool


class Journal:
    def __init__(self, store: RedisStore, budget: MemoryBudget, process: str) -> None:
        self._store = store
        self._budget = budget
        self._process = process
        self._entries: deque[tuple[int, Finished | dict[str, Any]]] = deque()
        self._held_bytes = 0
        self._counts: Counter[str] = Counter()
        self._unsent: dict[str, Any] | None = None
        self._flushing = threading.Lock()
        self._closed = False
        self._dropped = 0
        self.spent_calls: dict[str, None] = {}  # Ledgers of calls at their limit, oldest first.
        threading.Thread(target=self._flush_forever, name="journal", daemon=True).start()

    def record(self, run: Run, context: dict[str, str] | None, *, counted: bool = False) -> None:
        """Keep a run that Redis has not seen. `counted` says that its call has counted it."""
        encoded = to_json(run)
        self._hold(len(encoded), Finished(run, encoded, context, counted))

    def tell(self, run: Run, told: Told, way: str | None) -> None:
        """Note what was said of a stored run. `way` is how its outcome was heard, or was not."""
        encoded = to_json(told)
        telling = {"id": run.id, "told": encoded, "status": run.status, "way": way or False}
        self._hold(len(encoded), telling)

    def count(self, told: Told, tool: str, has_call_id: bool) -> None:
        used = told.milliseconds / (told.deadline * 10)
        share = next((limit for limit in DEADLINE_SHARES if used <= limit), 100)
        self._counts[f"deadline:{share}"] += 1
        self._counts[f"answers:{told.status}"] += 1
        self._counts["microseconds"] += round(told.milliseconds * 1000)
        if not has_call_id:
            self._counts[f"no_call_id:{tool}"] += 1

    def flush(self) -> None:
        with self._flushing:
            while self._unsent or self._entries or self._counts:
                batch = self._unsent = self._unsent or self._take_batch()
                spent = self._store.script("journal", batch)
                self._unsent = None
                self.spent_calls.update(dict.fromkeys(spent))
                while len(self.spent_calls) > MOST_SPENT_CALLS:
                    del self.spent_calls[next(iter(self.spent_calls))]
                if len(self._entries) < LARGEST_BATCH and not self._closed:
                    break
        if self._dropped:
            log("history.dropped", "error", entries=self._dropped)
            self._dropped = 0

    def close(self) -> None:
        self._closed = True
        self.flush()

    def _hold(self, size: int, entry: Finished | dict[str, Any]) -> None:
        if self._held_bytes > MOST_HELD_BYTES:
            self._dropped += 1
            return
        self._held_bytes += size
        self._entries.append((size, entry))

    def _take_batch(self) -> dict[str, Any]:
        groups: dict[str | None, dict[str, Any]] = {}
        tellings = []
        for _ in range(min(len(self._entries), LARGEST_BATCH)):
            size, entry = self._entries.popleft()
            self._held_bytes -= size
            if isinstance(entry, dict):
                tellings.append(entry)
                continue
            run, encoded, context, counted = entry
            ledger = context["ledger"] if context else None
            if (group := groups.get(ledger)) is None:
                group = groups[ledger] = {"context": context or False, "requests": 0, "runs": []}
            group["requests"] += not counted
            group["runs"] += (run.id, run.tool, run.status, encoded)
        counts, self._counts = self._counts, Counter()
        return {
            "process": self._process,
            "batch": new_id("batch"),
            "groups": list(groups.values()),
            "tellings": tellings,
            "counts": counts,
            "history_cap": self._budget.history_cap,
        }

    def _flush_forever(self) -> None:
        while not self._closed:
            time.sleep(FLUSH_EVERY)
            try:
                self.flush()
            except RedisUnavailable:
                continue
            except Exception as error:  # One bad batch must not stop all later ones.
                self._unsent = None
                log("history.failed", "error", error=str(error))

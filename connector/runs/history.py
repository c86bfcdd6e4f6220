"""Reads runs back: one, a page, a call's, or the hourly counts."""

import time
from collections.abc import Sequence
from typing import Any

from connector.model import RunStatus
from connector.redis import keys
from connector.redis.connection import RedisStore
from connector.redis.paging import Page, newest
from connector.runs.record import Run, decode_memory, decode_run

RAN = tuple(status for status in RunStatus if status is not RunStatus.REFUSED)


class History:
    def __init__(self, store: RedisStore) -> None:
        self._store = store

    def get(self, run_id: str) -> Run | None:
        return next(iter(self.many([run_id])), None)

    def many(self, run_ids: Sequence[str]) -> list[Run]:
        if not run_ids:
            return []
        stored = self._store.command("MGET", *(keys.RUN + run_id for run_id in run_ids))
        return [decode_run(raw) for raw in stored if raw]

    def page(
        self,
        statuses: Sequence[RunStatus] = RAN,
        tool: str | None = None,
        cursor: str | None = None,
        limit: int = 50,
    ) -> Page[Run]:
        indexes = [_index(status, tool) for status in statuses]
        return self._runs(newest(self._store, indexes, cursor, limit))

    def unheard(self, cursor: str | None = None, limit: int = 50) -> Page[Run]:
        return self._runs(newest(self._store, [keys.UNHEARD], cursor, limit))

    def of_call(self, call: str) -> list[Run]:
        """Oldest first, refusals included. `call` is the id of the call's record."""
        return self.many(sorted(self._store.command("LRANGE", keys.CALL_RUNS + call, 0, -1)))

    def count(self, status: RunStatus, tool: str | None = None) -> int:
        return int(self._store.command("ZCARD", _index(status, tool)))

    def count_unheard(self) -> int:
        return int(self._store.command("ZCARD", keys.UNHEARD))

    def dismiss_unheard(self, run_id: str) -> None:
        """Take a run off the list of unheard results, once a person has dealt with it."""
        self._store.command("ZREM", keys.UNHEARD, run_id)

    def remembered(self, ledger: str, timeout: float) -> dict[str, Any]:
        flat = self._store.command("HGETALL", keys.MEMORY + ledger, timeout=timeout)
        return decode_memory(dict(zip(flat[::2], flat[1::2], strict=True)))

    def hourly(self, hours: int) -> dict[int, dict[str, int]]:
        """Counters by the epoch second that each hour starts at, oldest first. Kept for 8 days.

        They are `calls`, `unheard`, `runs:<status>`, `answers:<status>`, `no_call_id:<tool>`,
        `microseconds` spent on answers, and `deadline:<percent>` for answers that used up to that
        share of their deadline.
        """
        this_hour = int(time.time() // 3600)
        wanted = range(this_hour - hours + 1, this_hour + 1)
        stored = self._store.commands([("HGETALL", f"{keys.STATS}{hour}") for hour in wanted])
        return {
            hour * 3600: dict(zip(flat[::2], map(int, flat[1::2]), strict=True))
            for hour, flat in zip(wanted, stored, strict=True)
        }

    def _runs(self, ids: Page[str]) -> Page[Run]:
        return Page(self.many(ids.items), ids.next_cursor)


def _index(status: RunStatus, tool: str | None) -> str:
    return f"{keys.RUNS}{status}:{tool}" if tool else f"{keys.RUNS}{status}"

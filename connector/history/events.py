"""Events in their public form."""

from collections.abc import Collection
from typing import Any

import msgspec

from connector.calls.directory import Directory
from connector.calls.record import read_call
from connector.events.event import Event
from connector.redis import keys
from connector.redis.connection import RedisStore
from connector.redis.paging import Page, newest
from connector.runs.history import History
from connector.runs.record import decode_run

MOST_STRETCHES = 25  # Of the log, for one page. The default history fits with room to spare.


def present(event: Event, record: str) -> dict[str, Any]:
    """The data of an event, from its subject's record as it was stored."""
    if _is_of_call(event):
        return read_call(event.subject, msgspec.json.decode(record)).public()
    return decode_run(record).public()


class EventLog:
    def __init__(self, store: RedisStore, history: History, calls: Directory) -> None:
        self._store = store
        self._history = history
        self._calls = calls

    def page(
        self, cursor: str | None = None, limit: int = 50, types: Collection[str] | None = None
    ) -> Page[dict[str, Any]]:
        """Newest first. Each event's data is its run or call as that stands now."""
        if types:
            ids = self._of_types(types, cursor, limit)
        else:
            ids = newest(self._store, [keys.EVENTS], cursor, limit)
        events = [Event.from_id(event_id) for event_id in ids.items]
        runs = self._history.many([event.subject for event in events if not _is_of_call(event)])
        calls = self._calls.many([event.subject for event in events if _is_of_call(event)])
        data = {run.id: run.public() for run in runs} | {call.id: call.public() for call in calls}
        found = [event.envelope(data[event.subject]) for event in events if event.subject in data]
        return Page(found, ids.next_cursor)

    def _of_types(self, types: Collection[str], cursor: str | None, limit: int) -> Page[str]:
        """An id names its type, so Redis sifts the ids, and no event pays for a second index."""
        wanted = {name.replace(".", "-"): True for name in types}
        ids: list[str] = []
        for _ in range(MOST_STRETCHES):
            arguments = {"types": wanted, "before": cursor or "~", "limit": limit - len(ids)}
            found, cursor = self._store.script("sift_events", arguments)
            ids += found
            if cursor is None or len(ids) == limit:
                break
        return Page(ids, cursor)


def _is_of_call(event: Event) -> bool:
    return event.type.startswith("call.")

"""Events in their public form."""

from typing import Any

from connector.events.event import Event
from connector.runs.history import History
from connector.runs.record import decode_run
from connector.store import keys
from connector.store.connection import Store
from connector.store.paging import Page, newest


def present(event: Event, record: str) -> dict[str, Any]:
    """The data of an event, from its subject's record as it was stored."""
    return decode_run(record).public()


class EventLog:
    def __init__(self, store: Store, history: History) -> None:
        self._store = store
        self._history = history

    def page(self, cursor: str | None = None, limit: int = 50) -> Page[dict[str, Any]]:
        """Newest first. Each event's data is its run or call as that stands now."""
        ids = newest(self._store, [keys.EVENTS], cursor, limit)
        events = [Event.from_id(event_id) for event_id in ids.items]
        runs = self._history.many([event.subject for event in events])
        data = {run.id: run.public() for run in runs}
        found = [event.envelope(data[event.subject]) for event in events if event.subject in data]
        return Page(found, ids.next_cursor)

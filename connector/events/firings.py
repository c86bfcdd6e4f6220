"""What each trigger lately did with its events, and why."""

from collections.abc import Sequence
from enum import StrEnum

import msgspec
from sqlalchemy import Connection, select

from connector.database.rows import storable
from connector.database.trigger_tables import firings
from connector.events.event import Event

MOST_KEPT = 50  # For each trigger and status, so that many skips push no failure out.


class FiringStatus(StrEnum):
    RAN = "ran"
    SKIPPED = "skipped"
    FAILED = "failed"  # Its tool could not be started, or a greeting had to use its defaults.


class Firing(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str  # The trigger's.
    event_id: str
    status: FiringStatus
    reason: str | None = None
    run: str | None = None

    @property
    def event(self) -> Event:
        return Event.from_id(self.event_id)


def store_firings(connection: Connection, workspace: str, fired: Sequence[Firing]) -> None:
    """Under `HISTORY_LOCK`. Storing the same again changes nothing."""
    groups: dict[tuple[str, str], dict[str, Firing]] = {}
    for each in fired:
        groups.setdefault((each.name, each.status.value), {})[each.event_id] = each
    for (name, status), new in groups.items():
        ours = (firings.c.workspace == workspace, firings.c.name == name)
        connection.execute(firings.delete().where(*ours, firings.c.event_id.in_(list(new))))
        rows = [
            msgspec.structs.asdict(each)
            | {"workspace": workspace, "time": each.event.time, "reason": storable(each.reason)}
            for each in new.values()
        ]
        connection.execute(firings.insert(), rows)
        alike = (*ours, firings.c.status == status)
        times = select(firings.c.time).where(*alike).order_by(firings.c.time.desc())
        if oldest := connection.scalar(times.offset(MOST_KEPT - 1).limit(1)):
            connection.execute(firings.delete().where(*alike, firings.c.time < oldest))


def recent_firings(
    connection: Connection, workspace: str, name: str, most: int | None
) -> list[Firing]:
    query = select(firings).filter_by(workspace=workspace, name=name)
    rows = connection.execute(query.order_by(firings.c.time.desc()).limit(most))
    return [
        Firing(name, row.event_id, FiringStatus(row.status), row.reason, row.run) for row in rows
    ]

"""What each trigger lately did with its events, and why."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, select

from connector.database.rows import storable
from connector.database.tables import runs
from connector.database.trigger_tables import firings
from connector.events.event import Event

MOST_KEPT = 50  # For each trigger and status, so that many skips push no failure out.


class FiringStatus(StrEnum):
    RAN = "ran"
    SKIPPED = "skipped"
    FAILED = "failed"  # Its run failed or could not be started, or a greeting used its defaults.
    PARTIAL = "partial"
    UNKNOWN = "unknown"


RUN_ENDS = {
    FiringStatus.FAILED: "Its run failed.",
    FiringStatus.PARTIAL: "Its run was only partly done.",
    FiringStatus.UNKNOWN: "It is not known whether its run went through.",
}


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
    query = select(firings, runs.c.status.label("run_status")).where(firings.c.name == name)
    query = query.where(firings.c.workspace == workspace)
    query = query.outerjoin(runs, runs.c.id == firings.c.run).order_by(firings.c.time.desc())
    return [_as_it_ended(row) for row in connection.execute(query.limit(most))]


def _as_it_ended(row: Row[Any]) -> Firing:
    """A firing is stored when its run starts, which may be long before that ends."""
    status, reason = FiringStatus(row.status), row.reason
    if status is FiringStatus.RAN and row.run_status in RUN_ENDS:
        status = FiringStatus(row.run_status)
        reason = RUN_ENDS[status]
    return Firing(row.name, row.event_id, status, reason, row.run)

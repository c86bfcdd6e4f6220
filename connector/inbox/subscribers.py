"""The Zaps and other subscribers that are not taking their events, with what waits for each."""

import time
from typing import Any

from sqlalchemy import Connection, literal, or_, select

from connector.database.paging import MOST_COUNTED, count_up_to
from connector.database.tables import deliveries, subscriptions
from connector.events.backlog import DOWN_AFTER_MS
from connector.events.deliveries import decode_attempts
from connector.events.outbox import CALLBACKS
from connector.events.subscriptions import Subscription
from connector.host import Host
from connector.inbox.kind import Action, Item, Kind, Order


def down_subscribers(host: Host) -> list[Item]:
    """Those with an event that was given up, or that has been failing for more than a blip."""
    known = {each.id: each for each in host.subscriptions.all()}

    def read(connection: Connection) -> list[Item]:
        groups = _down_groups(connection, host.workspace)
        return [_item(connection, host.workspace, group, known.get(group)) for group in groups]

    return host.database.read(read)


def _down_groups(connection: Connection, workspace: str) -> list[str]:
    """It reads two rows for each subscriber, however long their backlogs are."""
    ours = select(subscriptions.c.id).filter_by(workspace=workspace)
    groups = ours.union_all(select(literal(CALLBACKS))).subquery()
    has_failed = (deliveries.c.tries > 0) & (deliveries.c.since < _now() - DOWN_AFTER_MS)
    stuck, dead = (
        _oldest(workspace, groups.c.id, status, column).scalar_subquery()
        for status, column in (("pending", has_failed), ("dead", deliveries.c.position > 0))
    )
    return list(connection.scalars(select(groups.c.id).where(or_(stuck, dead))))


def _item(connection: Connection, workspace: str, group: str, target: Subscription | None) -> Item:
    wanted = (deliveries.c.since, deliveries.c.attempts)
    queries = (_oldest(workspace, group, status, *wanted) for status in ("dead", "pending"))
    oldest = [row for query in queries for row in connection.execute(query)]
    attempts = [attempt for row in oldest for attempt in decode_attempts(row.attempts)]
    reason = attempts and (attempts[-1].error or f"HTTP {attempts[-1].http_status}")
    counts = {
        words: count_up_to(connection, *_among(workspace, group, status))
        for status, words in (("pending", "waiting"), ("dead", "given up after a day of tries"))
    }
    waiting = (f"{_events(count)} {words}" for words, count in counts.items() if count)
    return Item(
        id=group,
        title=f"The Zap or subscriber at {target.host}"
        if target
        else "Zaps that wait for a result",
        cause=f"It is not taking events ({str(reason).rstrip('.')})."
        if reason
        else "It is not taking events.",
        time=min((row.since for row in oldest), default=None),
        page=f"/zaps/{group}",
        arguments=_listens_for(target) if target else {},
        standing=f"{', and '.join(waiting)}.",
    )


def _listens_for(target: Subscription) -> dict[str, str]:
    """All Zaps have one address, so this is what tells them apart."""
    return {"events": ", ".join(target.events), "tool": target.tool or "any"}


def _among(workspace: str, group: Any, status: str) -> list[Any]:
    columns = deliveries.c
    return [columns.workspace == workspace, columns.subscription == group, columns.status == status]


def _oldest(workspace: str, group: Any, status: str, *columns: Any) -> Any:
    query = select(*columns).select_from(deliveries).where(*_among(workspace, group, status))
    return query.order_by(deliveries.c.position).limit(1)


def _events(count: int) -> str:
    more = " or more" if count >= MOST_COUNTED else ""
    return "1 event" if count == 1 else f"{count:,}{more} events"


def _now() -> int:
    return round(time.time() * 1000)


def _retry(host: Host, group: str, order: Order) -> None:
    host.deliveries.redeliver_undelivered(group)


SUBSCRIBERS = Kind(
    "subscriber",
    "Zaps that are down",
    "Their events are kept. Switch the Zap on or mend it, then retry.",
    down_subscribers,
    (Action("retry", "Retry deliveries", "being sent their events again", _retry),),
)

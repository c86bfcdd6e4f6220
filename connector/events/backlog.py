"""The SQL behind the dispatcher: which deliveries are due, and how each attempt went."""

from collections.abc import Collection, Iterator, Sequence

import msgspec
from sqlalchemy import Connection, bindparam, select

from connector.database.tables import deliveries, events, has_status, subscriptions
from connector.events.deliveries import decode_attempts
from connector.events.event import Event
from connector.events.outbox import CALLBACKS
from connector.events.sending import Outgoing, Sent
from connector.events.subscriptions import DEFAULT_RATE, Receiver
from connector.privacy.encryption import Cipher

MOST_ATTEMPTS_KEPT = 12

columns = deliveries.c
NEXT_LANE = (
    select(columns.lane, columns.due)
    .where(has_status("pending"), columns.lane > bindparam("after"))
    .order_by(columns.lane, columns.due)
    .limit(1)
)


def due_lanes(connection: Connection, now: int) -> Iterator[str]:
    """It hops through the index from lane to lane, so a long backlog costs it nothing."""
    lane = ""
    while row := connection.execute(NEXT_LANE, {"after": lane}).first():
        lane = row.lane
        if row.due <= now:
            yield lane


def rate_of(connection: Connection, lane: str) -> float:
    query = select(subscriptions.c.rate).where(subscriptions.c.id == lane)
    return connection.scalar(query) or DEFAULT_RATE


def due_deliveries(
    connection: Connection, cipher: Cipher, lane: str, now: int, busy: Collection[int], most: int
) -> list[Outgoing]:
    query = (
        select(deliveries, events.c.record.label("snapshot"), subscriptions.c.receiver.label("to"))
        .outerjoin(events, events.c.position == columns.event)
        .outerjoin(subscriptions, subscriptions.c.id == columns.subscription)
        .where(has_status("pending"), columns.lane == lane, columns.due <= now)
        .where(columns.position.not_in(busy))
        .order_by(columns.due, columns.position)
        .limit(most)
    )
    return [
        Outgoing(
            row.position,
            row.workspace,
            lane,
            None if row.subscription == CALLBACKS else row.subscription,
            cipher.decrypt(row.receiver or row.to, Receiver),
            Event.from_id(row.event_id),
            row.record or row.snapshot,
            row.since,
            row.tries,
            decode_attempts(row.attempts),
        )
        for row in connection.execute(query)
    ]


def store_attempts(connection: Connection, attempts: Sequence[Sent], back: Collection[str]) -> None:
    """The lanes in `back` have recovered, and get what they missed now, not at its next retry."""
    rows = [
        {
            "row": sent.outgoing.position,
            "status": sent.status,
            "due": sent.due,
            "tries": sent.outgoing.tries + 1,
            "attempts": msgspec.json.encode(
                (*sent.outgoing.attempts[: MOST_ATTEMPTS_KEPT - 1], sent.attempt)
            ).decode(),
        }
        for sent in attempts
    ]
    if rows:
        connection.execute(deliveries.update().where(columns.position == bindparam("row")), rows)
    for lane in back:
        waiting = (has_status("pending"), columns.lane == lane, columns.due > 0)
        connection.execute(deliveries.update().where(*waiting).values(due=0))

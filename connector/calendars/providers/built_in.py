"""The provider that needs no account: events are rows in SQL."""

import time
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, select

from connector.calendars.calendar import Event, Refused, Unavailable
from connector.calendars.providers.base import GONE, Field
from connector.calendars.rules import Obstacle, Span
from connector.database.calendar_tables import bookings
from connector.database.connection import TIMEOUT, Database, DatabaseUnavailable, Work

TEXTS = ("id", "owner", "code", "name", "phone", "email", "notes")
BOOKINGS_LOCK = "bookings"


class BuiltIn:
    def __init__(self, database: Database, workspace: str, address: str, deadline: float) -> None:
        self._database = database
        self._place = {"workspace": workspace, "calendar": address}
        self._here = and_(bookings.c.workspace == workspace, bookings.c.calendar == address)
        self._deadline = deadline

    def events(self, span: Span) -> list[Event]:
        return self._read(_touching(span))

    def find(self, field: Field, value: str, since: datetime) -> list[Event]:
        return self._read(and_(bookings.c[field] == value, bookings.c.ends > _stored(since)))

    def add(self, event: Event) -> None:
        def write(connection: Connection) -> str | None:
            query = select(bookings.c.cancelled).where(self._here, bookings.c.id == event.id)
            if earlier := connection.execute(query).first():
                return GONE if earlier.cancelled else None
            if self._clashes(connection, event, event.span):
                return Obstacle.TAKEN.value
            texts = {name: getattr(event, name).replace("\0", "") for name in TEXTS}
            row = {**self._place, **texts, **_times(event.span), "is_block": event.is_block}
            connection.execute(bookings.insert().values(**row, cancelled=False))
            return None

        self._write(write)

    def move(self, event: Event, span: Span) -> None:
        def write(connection: Connection) -> str | None:
            if self._clashes(connection, event, span):
                return Obstacle.TAKEN.value
            return None if self._update(connection, event, **_times(span)) else GONE

        self._write(write)

    def remove(self, event: Event) -> None:
        """The row stays, so that a late repeat of its booking cannot bring it back."""

        def write(connection: Connection) -> None:
            self._update(connection, event, cancelled=True, **dict.fromkeys(TEXTS[2:], ""))

        self._write(write)

    def _clashes(self, connection: Connection, event: Event, span: Span) -> bool:
        """Asked within the write, this holds even if Redis has lost its holds."""
        others = and_(self._here, ~bookings.c.cancelled, bookings.c.id != event.id)
        query = select(bookings.c.id).where(others, _touching(span)).limit(1)
        return not event.is_block and connection.execute(query).first() is not None

    def _update(self, connection: Connection, event: Event, **values: Any) -> bool:
        its_row = and_(self._here, bookings.c.id == event.id, ~bookings.c.cancelled)
        return bool(connection.execute(bookings.update().where(its_row).values(values)).rowcount)

    def _read(self, condition: ColumnElement[bool]) -> list[Event]:
        query = select(bookings).where(self._here, ~bookings.c.cancelled, condition)
        try:
            rows = self._database.read(lambda sql: sql.execute(query).all(), self._seconds())
        except DatabaseUnavailable as error:
            raise Unavailable(str(error)) from None
        return list(map(_event, rows))

    def _write(self, work: Work[str | None]) -> None:
        """`work` gives the words of a refusal, if there is one."""
        try:
            refusal = self._database.write(work, BOOKINGS_LOCK, self._seconds())
        except DatabaseUnavailable as error:
            raise Unavailable(str(error), unsure=True, transient=True) from None
        if refusal:
            raise Refused(refusal)

    def _seconds(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise Unavailable("There was no time left to ask the database.")
        return min(left, TIMEOUT)


def _stored(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def _times(span: Span) -> dict[str, int]:
    return {"starts": _stored(span.start), "ends": _stored(span.end)}


def _touching(span: Span) -> ColumnElement[bool]:
    return and_(bookings.c.ends > _stored(span.start), bookings.c.starts < _stored(span.end))


def _event(row: Row[Any]) -> Event:
    span = Span.of_seconds(row.starts / 1000, row.ends / 1000)
    return Event(span, is_block=row.is_block, **{name: getattr(row, name) for name in TEXTS})

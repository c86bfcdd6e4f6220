"""Reads history a page at a time, newest first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    Table,
    func,
    literal,
    select,
    union_all,
)

from connector.model import id_time

MOST_COUNTED = 1000

Item = TypeVar("Item")
Other = TypeVar("Other")


@dataclass(frozen=True)
class Page(Generic[Item]):
    items: list[Item]
    next_cursor: str | None

    def map(self, convert: Callable[[Item], Other]) -> "Page[Other]":
        return Page([convert(item) for item in self.items], self.next_cursor)


def newest(
    connection: Connection,
    table: Table,
    branches: Sequence[Sequence[ColumnElement[bool]]],
    cursor: str | None,
    limit: int,
) -> Page[Row[Any]]:
    """The rows that meet all the conditions of any one branch.

    Each branch should match one index that ends in `position`. It is then read only as far as the
    page needs, however long history is.
    """
    position = table.c.position
    older = [position < _position(cursor)] if cursor else []
    heads = [
        select(position)
        .where(*branch, *older)
        .order_by(position.desc())
        .limit(limit + 1)
        .subquery()
        for branch in branches
    ]
    found = connection.scalars(union_all(*map(select, heads))).all() if heads else []
    positions = sorted(set(found), reverse=True)
    query = select(table).where(position.in_(positions[:limit])).order_by(position.desc())
    more = len(positions) > limit
    return Page(list(connection.execute(query)), str(positions[limit - 1]) if more else None)


def count_up_to(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    """Stops at `MOST_COUNTED`, so that a page which shows it does not slow as history grows."""
    rows: Select[Any] = select(literal(1)).where(*conditions).limit(MOST_COUNTED)
    return connection.scalar(select(func.count()).select_from(rows.subquery())) or 0


def _position(cursor: str) -> int:
    if cursor.isascii() and cursor.isdigit() and len(cursor) < 19:
        return int(cursor)
    return id_time(cursor) or 0  # A run's id serves too. Any other text leads to an empty page.

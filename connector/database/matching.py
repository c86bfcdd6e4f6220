"""Finds the newest rows that have some words, in a time that does not grow with history."""

from typing import Any

from sqlalchemy import (
    Connection,
    Table,
    Text,
    and_,
    func,
    literal_column,
    or_,
    select,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY

from connector.database.search import Terms

NEWEST_ROWS = 400
GROWTH = 16
# PostgreSQL's index also files each row under the periods that its position is in: about an hour,
# a day and two weeks. This must be spelt as in the migration.
SHIFTS = (32, 36, 40)
PERIODS = ", ".join(f"'@' || (position >> {shift})::text" for shift in SHIFTS)
KEYS: Any = literal_column(f"(string_to_array(words, ' ') || ARRAY[{PERIODS}])", ARRAY(Text))
MOST_PERIODS = 32


def newest_matches(
    connection: Connection, table: Table, terms: Terms, start: int, end: int, limit: int
) -> list[int]:
    """Positions from `start` up to but not including `end`, newest first."""
    if not all(terms):
        return []
    find = _in_sqlite if connection.dialect.name == "sqlite" else _in_postgres
    return find(connection, table, terms, start, end, limit)


def _in_sqlite(
    connection: Connection, table: Table, terms: Terms, start: int, end: int, limit: int
) -> list[int]:
    """FTS5 keeps each word's rows in order, so it reads only as many as it gives."""
    index = f"{table.name}_words"
    groups = (" OR ".join(f'"{word}"' for word in group) for group in terms)
    query = text(
        f"SELECT rowid FROM {index} WHERE {index} MATCH :wanted "
        "AND rowid >= :start AND rowid < :end ORDER BY rowid DESC LIMIT :limit"
    )
    wanted = " AND ".join(f"({group})" for group in groups)
    values = {"wanted": wanted, "start": start, "end": end, "limit": limit}
    return list(connection.scalars(query, values))


def _in_postgres(
    connection: Connection, table: Table, terms: Terms, start: int, end: int, limit: int
) -> list[int]:
    """GIN gives every match, in no order. So the newest rows are read directly, which is enough
    for a common word, and the index is then asked about ever longer stretches before them."""
    position = table.c.position
    within = (position >= start, position < end)
    recent = select(position, table.c.words).where(*within).order_by(position.desc())
    newest = recent.limit(NEWEST_ROWS).subquery()
    padded = " " + newest.c.words + " "
    has_words = (or_(*(func.strpos(padded, f" {w} ") > 0 for w in group)) for group in terms)
    query = select(newest.c.position).where(and_(*has_words)).order_by(newest.c.position.desc())
    found = list(connection.scalars(query.limit(limit)))
    if len(found) == limit:
        return found

    oldest = select(func.min(position)).where(*within).scalar_subquery()
    bounds = select(oldest, func.min(newest.c.position), func.max(newest.c.position))
    first, reached, latest = connection.execute(bounds).one()
    unindexed = position + 0  # Or the planner might walk the whole table in order of position.
    matches = select(position).where(*(KEYS.overlap(list(group)) for group in terms))
    connection.exec_driver_sql("SET LOCAL enable_seqscan = off")
    while first is not None and reached > first and len(found) < limit:
        since = max(reached - (latest - reached + 1) * GROWTH, first)
        query = matches.where(unindexed >= since, unindexed < reached, *_periods(since, reached))
        found += connection.scalars(query.order_by(unindexed.desc()).limit(limit - len(found)))
        reached = since
    return found


def _periods(start: int, end: int) -> list[Any]:
    for shift in SHIFTS:
        periods = range(start >> shift, (end >> shift) + 1)
        if len(periods) <= MOST_PERIODS:
            return [KEYS.overlap([f"@{period}" for period in periods])]
    return []

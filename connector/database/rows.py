"""Writes and reads many rows at a time, as quickly as each database can."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, TypeVar

from sqlalchemy import Column, Connection, Row, Select, Table, bindparam, exc, func, select

CHUNK = 500  # Values in one IN list.
MOST_SQLITE_VALUES = 4000

Item = TypeVar("Item")


def chunks(items: Collection[Item], size: int = CHUNK) -> Iterator[list[Item]]:
    listed = list(items)
    return (listed[start : start + size] for start in range(0, len(listed), size))


def insert_rows(connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
    """Each row has a value for every column, in order."""
    if not rows:
        return
    names = ", ".join(f'"{column.name}"' for column in table.columns)
    if connection.dialect.name == "sqlite":
        # Not executemany, which waits for the GIL again after every row.
        marks = f"({', '.join('?' * len(table.columns))})"
        for chunk in chunks(rows, MOST_SQLITE_VALUES // len(table.columns)):
            statement = (
                f"INSERT INTO {table.name} ({names}) VALUES {', '.join([marks] * len(chunk))}"
            )
            connection.exec_driver_sql(statement, tuple(value for row in chunk for value in row))
        return
    driver: Any = connection.connection.driver_connection
    try:
        with driver.cursor().copy(f"COPY {table.name} ({names}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    except driver.OperationalError as error:
        raise exc.OperationalError("COPY", None, error) from None


@cache
def _last_position(table: Table) -> Select[Any]:
    return select(func.max(table.c.position))


def free_positions(connection: Connection, table: Table, wanted: Sequence[int]) -> list[int]:
    """For each wanted position, the first from there on that no row has."""
    taken: set[int] = set()
    positions = list(wanted)
    unsettled = sorted(range(len(positions)), key=positions.__getitem__)
    last = connection.scalar(_last_position(table)) or 0 if wanted else 0
    while unsettled:
        following = 0
        for index in unsettled:
            position = max(positions[index], following)
            while position in taken:
                position += 1
            positions[index], following = position, position + 1
        tried = [positions[index] for index in unsettled]
        older = [position for position in tried if position <= last]
        used = {row[0] for row in rows_with(connection, table.c.position, older, table.c.position)}
        taken.update(tried)
        unsettled = [index for index in unsettled if positions[index] in used]
    return positions


def rows_with(
    connection: Connection,
    column: Column[Any],
    values: Collection[Any],
    *wanted: Any,
    where: Any = None,
) -> list[Row[Any]]:
    """The `wanted` columns of the rows whose `column` is one of `values`."""
    if not values:
        return []
    if where is not None and connection.dialect.name == "sqlite" and _leads_an_index(column):
        where = func.likely(where)  # Or it may read a whole workspace, taking that for a few rows.
    query = _with_values(column, *wanted)
    query = query if where is None else query.where(where)
    return [row for chunk in chunks(values) for row in connection.execute(query, {"values": chunk})]


@lru_cache(maxsize=128)  # Building a query costs more than running it.
def _with_values(column: Column[Any], *wanted: Any) -> Select[Any]:
    return select(*wanted).where(column.in_(bindparam("values", expanding=True)))


@cache
def _leads_an_index(column: Column[Any]) -> bool:
    table: Any = column.table
    return any(index.columns[0] is column for index in (*table.indexes, *table.constraints))


def delete_rows(connection: Connection, table: Table, positions: Collection[int]) -> None:
    for chunk in chunks(positions):
        connection.execute(table.delete().where(table.c.position.in_(chunk)))


def storable(text: str | None) -> str | None:
    """PostgreSQL's text cannot hold a NUL. A record can, since JSON writes it as an escape."""
    return text and text.replace("\0", "")

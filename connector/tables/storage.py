"""Reads and writes of one table's rows and state, each within the caller's transaction."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import msgspec
from pyroaring import BitMap
from sqlalchemy import Connection, Row, bindparam, func, select

from connector.database.rows import chunks, insert_rows
from connector.database.table_tables import table_rows, table_states
from connector.tables.index import reindex, rows_by_term
from connector.tables.table import Cells, State
from connector.tables.terms import row_terms, value_term
from connector.tables.values import is_same

Numbered = dict[int, Cells]
Conditions = Sequence[tuple[int, str]]  # A column's place, and the value that it must have.

_cells = msgspec.json.Decoder(Cells).decode
_STATES = select(table_states)
_STATE = _STATES.filter_by(workspace=bindparam("workspace"), name=bindparam("name"))
_ROWS = select(table_rows.c.number, table_rows.c.cells).filter_by(version=bindparam("version"))
_NUMBERED = _ROWS.where(table_rows.c.number.in_(bindparam("numbers", expanding=True)))


def lock_of(workspace: str, name: str) -> str:
    return f"table {workspace} {name}"


def see_one_moment(sql: Connection) -> None:
    """Or a replacement could delete the rows between the read of their version and of them."""
    if sql.dialect.name != "sqlite":
        sql.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")


def read_state(sql: Connection, workspace: str, name: str) -> State:
    row = sql.execute(_STATE, {"workspace": workspace, "name": name}).first()
    return _state(row) if row else State()


def read_states(sql: Connection, workspace: str) -> dict[str, State]:
    return {row.name: _state(row) for row in sql.execute(_STATES.filter_by(workspace=workspace))}


def write_state(sql: Connection, workspace: str, name: str, state: State | None) -> None:
    key = {"workspace": workspace, "name": name}
    sql.execute(table_states.delete().filter_by(**key))
    if state:
        sql.execute(table_states.insert(), key | asdict(state) | {"columns": encode(state.columns)})


def encode(cells: Cells) -> str:
    return msgspec.json.encode(cells).decode()


def rows_numbered(sql: Connection, version: str, numbers: Collection[int]) -> Numbered:
    """In the order of `numbers`."""
    found: Numbered = {}
    for some in chunks(numbers):
        rows = sql.execute(_NUMBERED, {"version": version, "numbers": some}).all()
        found |= {number: _cells(cells) for number, cells in rows}
    return {number: found[number] for number in numbers if number in found}


def rows_after(sql: Connection, version: str, after: int, limit: int) -> Numbered:
    query = _ROWS.where(table_rows.c.number > after).order_by(table_rows.c.number).limit(limit)
    rows = sql.execute(query, {"version": version}).all()
    return {number: _cells(cells) for number, cells in rows}


def rows_that_may_match(sql: Connection, version: str, conditions: Conditions) -> BitMap:
    terms = {value_term(place, value) for place, value in conditions}
    return BitMap.intersection(*rows_by_term(sql, version, terms).values())


def matches(cells: Cells, conditions: Conditions, region: str) -> bool:
    return all(
        place < len(cells) and is_same(cells[place], value, region) for place, value in conditions
    )


def checked_rows(
    sql: Connection, version: str, numbers: BitMap, conditions: Conditions, region: str, batch: int
) -> Iterator[tuple[int, Cells]]:
    """Those of `numbers` that do match, read `batch` at a time."""
    for start in range(0, len(numbers), batch):
        rows = rows_numbered(sql, version, list(numbers[start : start + batch]))
        yield from (row for row in rows.items() if matches(row[1], conditions, region))


def last_number(sql: Connection, version: str) -> int:
    return sql.scalar(select(func.max(table_rows.c.number)).filter_by(version=version)) or 0


def change_rows(
    sql: Connection, workspace: str, version: str, before: Numbered, after: Mapping[int, Cells]
) -> None:
    """A row that is only in `before` is deleted, and one that is only in `after` is added."""
    for some in chunks(before):
        delete = table_rows.delete().filter_by(version=version)
        sql.execute(delete.where(table_rows.c.number.in_(some)))
    rows = [(version, number, workspace, encode(cells)) for number, cells in after.items()]
    insert_rows(sql, table_rows, rows)
    changes = {
        number: (row_terms(before.get(number, ())), row_terms(after.get(number, ())))
        for number in before.keys() | after.keys()
    }
    reindex(sql, workspace, version, changes)


def _state(row: Row[Any]) -> State:
    values = {field.name: row._mapping[field.name] for field in fields(State)}
    values["columns"] = _cells(values["columns"])
    return State(**values)

"""Finds calls by their runs, and runs by their calls: often only one of them has a number."""

from typing import Any

from sqlalchemy import Column, Connection, Row, Table, select

from connector.database.matching import newest_matches
from connector.database.paging import Page, Window, page_at
from connector.database.rows import rows_with
from connector.database.search import Terms
from connector.database.tables import calls, runs
from connector.history.indexing import run_tag
from connector.model import RunStatus

MOST_RELATED = 500  # For each page.
LONGEST_CALL = 24 * 3600 * 1_000_000  # In positions: how long after its call a run may begin.


def calls_with(
    connection: Connection, workspace: str, number: str, window: Window, most: int
) -> set[str]:
    """Each id that a run may know them by, of the newest calls that have this other party."""
    query = select(calls.c.id, calls.c.ledger).filter_by(workspace=workspace, number=number)
    query = query.where(calls.c.number.is_not(None), calls.c.position < window.end)
    found = connection.execute(query.order_by(calls.c.position.desc()).limit(most))
    return {each for call in found for each in (call.id, f"call_{call.ledger}")}


def runs_on_calls_with(
    connection: Connection, workspace: str, number: str, window: Window
) -> list[Row[Any]]:
    ids = calls_with(connection, workspace, number, window, MOST_RELATED)
    return _rows(connection, runs.c.call, ids, workspace)


def calls_of_runs_with(
    connection: Connection, workspace: str, words: Terms, window: Window
) -> list[Row[Any]]:
    """The calls of the newest runs that have these words."""
    terms = [[run_tag(workspace, status, None, None, None) for status in RunStatus], *words]
    end = window.end + LONGEST_CALL
    positions, _ = newest_matches(connection, runs, terms, window.start, end, MOST_RELATED)
    ids = {row.call for row in rows_with(connection, runs.c.position, positions, runs.c.call)}
    ids.discard(None)
    ledgers = {each.removeprefix("call_") for each in ids}
    by_id = _rows(connection, calls.c.id, ids, workspace)
    return by_id + _rows(connection, calls.c.ledger, ledgers, workspace)


def with_related(
    connection: Connection,
    table: Table,
    page: Page[Row[Any]],
    related: list[Row[Any]],
    tags: Terms,
    window: Window,
    limit: int,
) -> Page[Row[Any]]:
    """Adds the related rows that meet the filters, and fall in the stretch that the page covers."""
    start = int(page.next_cursor or window.start)
    own = {row.position for row in page.items}
    added = {
        row.position
        for row in related
        if start <= row.position < window.end
        and all(not set(group).isdisjoint(row.words.split()) for group in tags)
    }
    if added <= own:
        return page
    longer = page_at(connection, table, sorted(own | added, reverse=True), limit)
    return longer if longer.next_cursor else Page(longer.items, page.next_cursor, page.searched_to)


def _rows(
    connection: Connection, column: Column[Any], values: set[str], workspace: str
) -> list[Row[Any]]:
    columns = column.table.c
    ours = columns.workspace == workspace
    return rows_with(connection, column, values, columns.position, columns.words, where=ours)

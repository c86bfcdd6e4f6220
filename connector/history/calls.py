"""Lists calls from SQL, newest first."""

from typing import Any

from sqlalchemy import Connection

from connector.calls.directory import Directory, decode_fields, runs_of_calls
from connector.calls.record import CallRecord, CallStatus, read_call
from connector.database.connection import Database
from connector.database.paging import Page, newest
from connector.database.rows import storable
from connector.database.tables import calls
from connector.platforms.callers import read_caller


class CallHistory:
    def __init__(
        self, database: Database, workspace: str, directory: Directory, region: str
    ) -> None:
        self._database = database
        self._workspace = workspace
        self._directory = directory
        self._region = region

    def page(
        self,
        *,
        number: str | None = None,
        reference: str | None = None,
        cursor: str | None = None,
        limit: int = 50,
    ) -> Page[CallRecord]:
        """`number` is the other party's."""
        conditions = [self._has_number(number)] if number else []
        conditions += [calls.c.reference == storable(reference.strip())] if reference else []
        by_status = [[calls.c.status == status.value] for status in CallStatus]
        return self._page([conditions] if conditions else by_status, cursor, limit)

    def search(self, text: str, cursor: str | None = None, limit: int = 50) -> Page[CallRecord]:
        """By our id, the platform's id, a reference or the other party's number."""
        if not (text := text.strip()):
            return Page([], None)
        if not cursor and (call := self._directory.get(text)):
            return Page([call], None)
        branches = [[self._has_number(text)], [calls.c.reference == storable(text)]]
        return self._page(branches, cursor, limit)

    def _has_number(self, text: str) -> Any:
        return calls.c.number == storable(read_caller(text.strip(), self._region) or text)

    def _page(self, branches: list[list[Any]], cursor: str | None, limit: int) -> Page[CallRecord]:
        ours = [[calls.c.workspace == self._workspace, *branch] for branch in branches]

        def read(connection: Connection) -> Page[CallRecord]:
            rows = newest(connection, calls, ours, cursor, limit)
            run_ids = runs_of_calls(connection, self._workspace, rows.items)
            return rows.map(
                lambda row: read_call(row.id, decode_fields(row.record), run_ids[row.id])
            )

        return self._database.read(read)

"""Lists runs from SQL, newest first."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, text

from connector.calls.directory import Directory
from connector.database.connection import Database
from connector.database.paging import Page, count_up_to, newest
from connector.database.tables import runs
from connector.model import RunStatus
from connector.runs.finding import RunFinder
from connector.runs.record import Run, decode_run

RAN = tuple(status for status in RunStatus if status is not RunStatus.REFUSED)
NEEDS_PERSON: Any = text("needs_person")  # Spelt as in its partial index.


class RunHistory:
    def __init__(
        self, database: Database, workspace: str, finder: RunFinder, directory: Directory
    ) -> None:
        self._database = database
        self._directory = directory
        self._ours = runs.c.workspace == workspace
        self.get = finder.get
        self.many = finder.many

    def page(
        self,
        statuses: Sequence[RunStatus] = RAN,
        tool: str | None = None,
        cursor: str | None = None,
        limit: int = 50,
        heard: bool | None = None,
    ) -> Page[Run]:
        conditions: list[ColumnElement[bool]] = [self._ours]
        if tool:
            conditions.append(runs.c.tool == tool.replace("\0", " "))
        if heard is not None:
            conditions.append(runs.c.heard == heard)
        if heard is False:  # Only those that nobody has dealt with.
            branches = [[*conditions, NEEDS_PERSON, runs.c.status.concat("").in_(statuses)]]
        else:
            branches = [[*conditions, runs.c.status == status.value] for status in statuses]
        rows = self._database.read(lambda sql: newest(sql, runs, branches, cursor, limit))
        return rows.map(lambda row: decode_run(row.record))

    def unheard(self, cursor: str | None = None, limit: int = 50) -> Page[Run]:
        return self.page(RAN, None, cursor, limit, heard=False)

    def of_call(self, call_id: str) -> list[Run]:
        """Oldest first, refusals included."""
        call = self._directory.get(call_id)
        return self.many(call.runs) if call else []

    def count_unknown(self) -> int:
        unknown = runs.c.status == RunStatus.UNKNOWN.value
        return self._database.read(lambda sql: count_up_to(sql, self._ours, unknown))

    def count_unheard(self) -> int:
        unheard = (self._ours, NEEDS_PERSON, runs.c.heard.is_(False))
        return self._database.read(lambda sql: count_up_to(sql, *unheard))

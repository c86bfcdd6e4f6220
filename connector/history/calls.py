"""Lists calls from SQL, newest first."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, Row

from connector.calls.directory import Directory, decode_fields, runs_of_calls
from connector.calls.record import CallRecord, CallStatus, read_call
from connector.database.connection import Database
from connector.database.paging import Page, Window, newest, page_matching
from connector.database.search import Terms, tag
from connector.database.tables import calls
from connector.history.filters import CallFilter
from connector.history.indexing import call_tag
from connector.history.related import calls_of_runs_with, with_related
from connector.platforms.callers import read_caller


class CallHistory:
    def __init__(
        self, database: Database, workspace: str, directory: Directory, region: str
    ) -> None:
        self._database = database
        self._workspace = workspace
        self._directory = directory
        self._region = region
        self.get = directory.get

    def find(
        self, wanted: CallFilter, words: Terms, window: Window, limit: int
    ) -> Page[CallRecord]:
        """`words` and `window` are what the filter's search and times were read as."""
        exact = [[self._number_tag(wanted.number)]] if wanted.number else []
        exact += [[self._reference_tag(wanted.reference)]] if wanted.reference else []
        narrowed = wanted.outcome or wanted.standing or wanted.agent_id or wanted.platform
        if words or exact or narrowed or wanted.tool:
            tags = [*self._tags(wanted), *exact]

            def search(connection: Connection) -> Page[Row[Any]]:
                page = page_matching(connection, calls, [*tags, *words], window, limit)
                if not wanted.is_for_a_number:
                    return page
                related = calls_of_runs_with(connection, self._workspace, words, window)
                return with_related(connection, calls, page, related, tags, window, limit)

            return self._read(search)
        ours = calls.c.workspace == self._workspace
        branches = [[ours, calls.c.status == str(status)] for status in wanted.status or CallStatus]
        return self._read(lambda sql: newest(sql, calls, branches, None, limit, window))

    def search(self, text: str, cursor: str | None = None, limit: int = 50) -> Page[CallRecord]:
        """By our id, the platform's id, a reference or the other party's number, and no other."""
        if not (text := text.strip()):
            return Page([], None)
        if not cursor and (call := self._directory.get(text)):
            return Page([call], None)
        terms = [[self._number_tag(text), self._reference_tag(text)]]
        window = Window().before(cursor)
        return self._read(lambda sql: page_matching(sql, calls, terms, window, limit))

    def _tags(self, wanted: CallFilter) -> Terms:
        states = [
            [f"status {status}" for status in wanted.status],
            [f"outcome {outcome}" for outcome in wanted.outcome],
            [f"standing {wanted.standing}"] if wanted.standing else [],
        ]
        sources: list[str | None] = [f"agent {wanted.agent_id}"] if wanted.agent_id else []
        sources += [f"platform {wanted.platform}"] if wanted.platform else []
        any_state = [f"status {status}" for status in CallStatus]
        return [
            [call_tag(self._workspace, state, source, wanted.tool) for state in group]
            for group in list(filter(None, states)) or [any_state]
            for source in sources or [None]
        ]

    def _number_tag(self, text: str) -> str:
        return tag(self._workspace, "number", read_caller(text, self._region) or text)

    def _reference_tag(self, text: str) -> str:
        return tag(self._workspace, "reference", text)

    def _read(self, find: Callable[[Connection], Page[Row[Any]]]) -> Page[CallRecord]:
        def read(connection: Connection) -> tuple[Page[Row[Any]], dict[str, list[str]]]:
            rows = find(connection)
            return rows, runs_of_calls(connection, self._workspace, rows.items)

        rows, run_ids = self._database.read(read)
        return rows.map(lambda row: read_call(row.id, decode_fields(row.record), run_ids[row.id]))

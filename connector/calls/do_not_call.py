"""A workspace's do-not-call list.

SQL has it. An opt-out that comes during a call is noted in Redis, so that no caller waits for SQL,
and a job moves it from there. A number in either place is not dialled.
"""

import contextlib
import re
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, func, select, tuple_

from connector.calls.orders import invalid, read_callee
from connector.database.calling_tables import opt_outs
from connector.database.connection import TIMEOUT, Database, DatabaseUnavailable
from connector.database.paging import Page
from connector.database.rows import insert_rows, rows_with
from connector.jobs.scheduler import Job, Scheduler
from connector.logs import log
from connector.model import Choice, RequestError
from connector.redis import keys
from connector.redis.connection import RedisStore, RedisUnavailable, fields_of

LOCK = "opt-outs"
DO_NOT_CALL = "do_not_call"  # The built-in tool, the extracted field, and a call's end reason.
YES = ("true", "yes", "y", "1")
QUICK_SECONDS = 2.0
STORE_AGAIN = timedelta(seconds=2)
CURSOR = re.compile(r"([0-9]{1,15})-([0-9]{1,20})")


class Source(Choice):
    API = "api"  # A Zap too.
    CONSOLE = "console"
    COMMAND = "command"
    PLATFORM = "platform"
    EXTRACTED = "extracted"
    TOOL = "tool"
    LIST = "list"  # A marked row of a call list.


@dataclass(frozen=True, slots=True)
class OptOut:
    number: str
    created: int
    source: str


def asks_not_to_be_called(extracted: Mapping[str, Any]) -> bool:
    """`Do Not Call` and `doNotCall` count too, and so does the field one level down."""
    nested = (each for each in extracted.values() if isinstance(each, Mapping))
    return any(
        re.sub(r"[\W_]", "", name).lower() == "donotcall" and str(value).lower().strip(" .") in YES
        for fields in (extracted, *nested)
        for name, value in fields.items()
    )


def opted_out(connection: Connection, workspace: str, numbers: Collection[str]) -> set[str]:
    """Those of `numbers` that SQL has."""
    number, ours = opt_outs.c.number, opt_outs.c.workspace == workspace
    return {row.number for row in rows_with(connection, number, numbers, number, where=ours)}


class DoNotCall:
    def __init__(self, store: RedisStore, database: Database, region: str) -> None:
        self._store = store
        self._database = database
        self._region = region
        self._workspace = store.workspace
        self._ours = opt_outs.c.workspace == store.workspace
        self._noted = store.key(keys.OPT_OUTS)

    def has(self, number: str, timeout: float = TIMEOUT) -> bool:
        """Raises if a store is away. Redis is asked first, as a number moves from there to SQL."""
        if self._store.command("HEXISTS", self._noted, number, timeout=timeout):
            return True
        found = self._database.read(lambda sql: opted_out(sql, self._workspace, [number]), timeout)
        return bool(found)

    def read_number(self, text: str) -> str:
        return read_callee(text.strip(), self._region, "The number")

    def add(self, text: str, source: Source) -> OptOut:
        """A number that is there already keeps its first entry."""
        number = self.read_number(text)
        query = select(opt_outs).where(self._ours, opt_outs.c.number == number)
        try:
            self._insert({number: source}, QUICK_SECONDS)
            row = self._database.read(lambda sql: sql.execute(query).first(), QUICK_SECONDS)
        except DatabaseUnavailable:
            self.note(number, source)
            row = None
        return OptOut(number, row.created if row else _now(), row.source if row else source)

    def add_all(self, numbers: Collection[str], source: Source) -> int:
        """They are E.164. Returns how many were new."""
        return self._insert(dict.fromkeys(numbers, source), 6 * TIMEOUT)

    def note(self, number: str, source: Source) -> None:
        """For whoever cannot wait for SQL. Raises only if both stores are away."""
        try:
            self._store.script("opt_out", {"number": number, "source": source}, QUICK_SECONDS)
        except RedisUnavailable:
            self._insert({number: source}, QUICK_SECONDS)

    def store_noted(self) -> None:
        """Moves what was noted to SQL, or has that tried again."""
        try:
            if noted := fields_of(self._store.command("HGETALL", self._noted)):
                self._insert(noted, TIMEOUT)
                self._store.command("HDEL", self._noted, *noted)
        except DatabaseUnavailable:
            again = datetime.now(UTC) + STORE_AGAIN
            Scheduler(self._store).run_at(Job("store_opt_outs", "all", "live"), again)

    def catch_up(self) -> None:
        """Before SQL alone is read. With Redis away, that misses at most the last few seconds."""
        if self._store.healthy:
            with contextlib.suppress(RedisUnavailable):
                self.store_noted()

    def remove(self, text: str) -> str:
        number = self.read_number(text)
        was_noted = self._store.command("HDEL", self._noted, number)
        delete = opt_outs.delete().where(self._ours, opt_outs.c.number == number)
        if not (self._database.write(lambda sql: sql.execute(delete).rowcount, LOCK) or was_noted):
            raise RequestError(404, "not_found", f"{number} is not on the do-not-call list.")
        log("opt_out.removed", workspace=self._workspace)
        return number

    def page(
        self, cursor: str | None = None, limit: int = 50, number: str | None = None
    ) -> Page[OptOut]:
        """Newest first."""
        self.catch_up()
        order = (opt_outs.c.created, opt_outs.c.number)
        query = select(opt_outs).where(self._ours).order_by(*(each.desc() for each in order))
        if number:
            query = query.where(opt_outs.c.number == self.read_number(number))
        if cursor:
            if not (place := CURSOR.fullmatch(cursor)):
                raise invalid("The cursor is not one that this list gave. Start again without it.")
            query = query.where(tuple_(*order) < (int(place[1]), f"+{place[2]}"))
        rows = self._database.read(lambda sql: sql.execute(query.limit(limit + 1)).all())
        items = [OptOut(row.number, row.created, row.source) for row in rows[:limit]]
        more = len(rows) > limit
        return Page(items, f"{items[-1].created}-{items[-1].number[1:]}" if more else None)

    def count(self) -> int:
        query = select(func.count()).select_from(opt_outs).where(self._ours)
        return self._database.read(lambda sql: sql.scalar(query)) or 0

    def _insert(self, sources: Mapping[str, str], timeout: float) -> int:
        def insert(connection: Connection) -> int:
            new, now = sources.keys() - opted_out(connection, self._workspace, sources), _now()
            rows = [(self._workspace, number, now, str(sources[number])) for number in sorted(new)]
            insert_rows(connection, opt_outs, rows)
            return len(rows)

        if count := self._database.write(insert, LOCK, timeout):
            log("opt_out.added", workspace=self._workspace, count=count)
        return count


def _now() -> int:
    return round(time.time() * 1000)

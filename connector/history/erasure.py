"""Erases one caller's data by their number.

Their runs and calls are emptied in place, not deleted: what is left says only that something ran,
which keeps a repeat from running again, and keeps the usage totals as they are.
"""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import redis
from sqlalchemy import Connection, Row, Table, select

from connector.calls.dialling import CANCELLED
from connector.calls.directory import decode_fields
from connector.calls.record import read_call
from connector.database.connection import HISTORY_LOCK, Database
from connector.database.rows import rows_with
from connector.database.tables import callbacks, calls, deliveries, events, runs
from connector.history.archiver import Archiver
from connector.history.blanking import (
    Spellings,
    blank_call,
    blank_run,
    call_without,
    read_number,
    run_without,
)
from connector.history.bookings import Blanks, erase_bookings, find_bookings
from connector.history.changes import Changes, entries_set_aside
from connector.history.contacts import contact_without, contacts_with, erase_contact
from connector.history.lost import pages
from connector.history.retention import delete_about, names_of
from connector.history.writing import Writer
from connector.logs import log
from connector.model import RequestError
from connector.redis import keys
from connector.redis.connection import RedisStore
from connector.runs.finding import RunFinder
from connector.runs.record import Run, decode_run, to_json
from connector.runs.redaction import ABANDONED
from connector.tables.erasing import erase_rows
from connector.tables.replacing import sweep
from connector.tables.table import Cells

PAGE = 100
CATCH_UP_SECONDS = 60
MERGED_PAGES = 200


@dataclass(slots=True)
class Found:
    calls: set[str] = field(default_factory=set)
    runs: set[str] = field(default_factory=set)
    mentions: set[str] = field(default_factory=set)  # Other callers' runs and calls.
    rows: int = 0  # Of tables.
    bookings: Blanks = field(default_factory=dict)
    contacts: list[Row[Any]] = field(default_factory=list)  # Rows of call lists.
    in_flight: set[str] = field(default_factory=set)  # Those that are erased once they end.


def request_erasure(store: RedisStore, text: str, region: str) -> str:
    """Leaves it to the process that archives, since all history must be read. Gives the number."""
    number = read_number(text, region)
    store.command("SADD", store.key(keys.ERASING), number)
    return number


class Eraser:
    """For the store's workspace. Every step is safe to repeat."""

    def __init__(self, store: RedisStore, database: Database, archiver: Archiver) -> None:
        self._store = store
        self._database = database
        self._archiver = archiver
        self._finder = RunFinder(store, database)
        self._requests = store.key(keys.ERASING)

    def find(self, number: str) -> Found:
        """Changes nothing."""
        self._catch_up()
        spellings, found = Spellings(number), Found()
        for row in self._mentioning(calls, spellings):
            party = read_call(row.id, decode_fields(row.record)).other_party
            (found.calls if spellings.found_in(party) else found.mentions).add(row.id)
        for row in self._mentioning(runs, spellings):
            is_theirs = self._is_theirs(decode_run(row.record), spellings)
            (found.runs if is_theirs else found.mentions).add(row.id)
        for table in (events, deliveries):  # These hold a record as it once was.
            found.mentions.update(row.subject for row in self._mentioning(table, spellings))
        for call_id in found.calls:
            found.runs.update(self._runs_of(call_id))
        found.bookings = find_bookings(self._database, self._store.workspace, number)
        found.mentions -= found.calls | found.runs
        found.contacts = list(contacts_with(self._database, self._store.workspace, spellings))
        found.rows = self._erase_rows(spellings, dry_run=True)
        return found

    def erase(self, number: str) -> Found:
        """`number` is E.164. A dial that is still held is cancelled."""
        spellings = Spellings(number)
        # First, so that no list rings them, or takes in a result, while history is searched.
        rows = list(contacts_with(self._database, self._store.workspace, spellings))
        for row in rows:
            erase_contact(self._database, row, spellings)
        found = self.find(number)
        found.contacts = rows
        for call_id in found.calls:
            self._store.script("dial", {"id": call_id, "step": "cancel", "cancelled": CANCELLED})
        self._catch_up()
        # Each request is a subject, followed by the number if the subject only mentions it.
        requests = [*found.runs, *found.calls, *(f"{each} {number}" for each in found.mentions)]
        for request in requests:
            if not self._carry_out(request):
                found.in_flight.add(request.split()[0])
                self._store.command("SADD", self._requests, request)
        for entry in entries_set_aside(self._store):
            is_ours = entry.workspace == self._store.workspace
            if is_ours and spellings.found_in(" ".join(entry.fields)):
                self._store.command("XDEL", keys.SET_ASIDE, entry.id)
        if found.rows:
            self._erase_rows(spellings, dry_run=False)
        sweep(self._database, self._store.workspace)  # Replaced rows may hold the number too.
        erase_bookings(self._database, self._store.workspace, found.bookings)
        if requests or found.rows or found.bookings or rows:
            self._clear_traces()
        log("history.erased", calls=len(found.calls), runs=len(found.runs))
        return found

    def resume(self) -> None:
        """Carries out what was requested, and what had to wait for a run or a call to end."""
        for request in self._store.command("SMEMBERS", self._requests):
            if request.startswith("+"):
                self.erase(request)
            elif self._carry_out(request):
                self._clear_traces()
            else:
                continue
            self._store.command("SREM", self._requests, request)

    def _erase_rows(self, spellings: Spellings, *, dry_run: bool) -> int:
        """A table's row with the number as a cell is theirs. Any other only loses the number."""

        def cleaned(cells: Cells) -> Cells | None:
            if not spellings.found_in("|".join(cells)):
                return cells
            is_theirs = spellings.stands_alone_in(cells)
            return None if is_theirs else tuple(spellings.removed_from(cells))

        return erase_rows(self._database, self._store.workspace, cleaned, dry_run=dry_run)

    def _is_theirs(self, run: Run, spellings: Spellings) -> bool:
        """A run from another number stays its caller's, if this one is only part of some text."""
        caller, arguments = run.request.caller, run.request.arguments
        if not spellings.found_in(to_json([caller, arguments])):
            return False
        if not caller and run.call and (row := self._database.read(partial(self._call, run.call))):
            caller = read_call(row.id, decode_fields(row.record)).other_party
        is_another = bool(caller and caller.startswith("+") and not spellings.found_in(caller))
        return not is_another or spellings.stands_alone_in(arguments)

    def _carry_out(self, request: str) -> bool:
        """False while its subject is in flight."""
        subject, _, number = request.partition(" ")
        mention = Spellings(number) if number else None
        if mention and subject.startswith("contact_"):
            self._erase_copies({subject}, mention, partial(contact_without, mention))
            return True
        if subject.startswith("run_"):
            return self._erase_run(subject, mention)
        their_runs = [] if mention else self._runs_of(subject)
        ended = [self._erase_run(run_id, None) for run_id in their_runs]
        return self._erase_call(subject, mention) and all(ended)

    def _erase_run(self, run_id: str, mention: Spellings | None) -> bool:
        """By way of Redis, as every change to a run is, so that no other change can undo it."""

        def cleaned(run: Run) -> Run:
            return run_without(run, mention) if mention else blank_run(run)

        while self._finder.in_flight(run_id) or self._finder.restore(run_id, ABANDONED):
            if (run := self._finder.in_flight(run_id)) is None:
                continue
            if not run.is_finished:
                return False
            if (new := cleaned(run)) == run:
                break
            fields = {
                "request": new.request_json,
                "outcome": new.outcome_json or False,
                "told": new.told_json or False,
                "masked_memory": new.masked_memory or False,
                "dismissed": new.dismissed,
                "rung_back": new.rung_back,
                "steps": new.steps_json or False,
                "values": new.values or False,
                "variables": new.variables or False,
                "progress": new.progress or False,
                "step": new.step or False,
            }
            arguments = {"run": run_id, "version": run.version, "fields": fields}
            if self._store.script("erase", arguments):
                break
        self._catch_up()
        self._erase_copies({run_id}, mention, lambda raw: to_json(cleaned(decode_run(raw))))
        return True

    def _erase_call(self, call_id: str, mention: Spellings | None) -> bool:
        def changes(fields: Mapping[str, str]) -> Mapping[str, str]:
            return call_without(fields, mention) if mention else blank_call(fields)

        def cleaned(raw: str) -> str:
            fields = decode_fields(raw)
            if not mention:
                fields.pop("presumed", None)  # Or a late report would take the record's place.
            return to_json({**fields, **changes(fields)})

        def rewrite(connection: Connection) -> None:
            """The row is put back by one version, so that the writer builds it anew from this."""
            if row := self._call(call_id, connection):
                record = cleaned(row.record)
                update = calls.update().where(calls.c.position == row.position)
                connection.execute(update.values(record=record, version=row.version - 1))
                latest = {"created": str(row.opened), "version": str(row.version)}
                again = Changes(calls={call_id: decode_fields(record) | latest})
                Writer(connection, row.workspace).write(again)

        row = self._database.read(partial(self._call, call_id))
        if row and row.status != "ended":
            return False
        names = names_of(row) if row else {call_id}
        if row:
            ledgers = [] if mention else [call_id, row.ledger or call_id]
            fields = changes(decode_fields(row.record))
            self._store.script("erase", {"calls": names, "ledgers": ledgers, "fields": fields})
            self._database.write(rewrite, HISTORY_LOCK)
        self._erase_copies(names, mention, cleaned)
        return True

    def _erase_copies(
        self, subjects: set[str], mention: Spellings | None, cleaned: Callable[[str], str]
    ) -> None:
        """Events stay, emptied, because they are what makes each one fire only once."""
        workspace = self._store.workspace

        def write(connection: Connection) -> None:
            if not mention:
                delete_about(connection, (deliveries, callbacks), workspace, subjects)
            for table in (events, deliveries):
                for row in rows_with(connection, table.c.subject, subjects, table):
                    if row.workspace == workspace and row.record:
                        update = table.update().where(table.c.position == row.position)
                        connection.execute(update.values(record=cleaned(row.record)))

        self._database.write(write, HISTORY_LOCK)

    def _mentioning(self, table: Table, spellings: Spellings) -> Iterator[Row[Any]]:
        name = table.c.subject if "subject" in table.c else table.c.id
        query = select(table.c.position, table.c.workspace, name, table.c.record)
        for rows in pages(self._database, table, query, PAGE):
            for row in rows:
                time.sleep(0)  # In a web process, this lets callers be answered meanwhile.
                if row.workspace == self._store.workspace and spellings.found_in(row.record):
                    yield row

    def _call(self, call_id: str, connection: Connection) -> Row[Any] | None:
        query = select(calls).filter_by(workspace=self._store.workspace, id=call_id)
        return connection.execute(query).first()

    def _runs_of(self, call_id: str) -> list[str]:
        def read(connection: Connection) -> list[str]:
            call = self._call(call_id, connection)
            names = names_of(call) if call else {call_id}
            rows = rows_with(connection, runs.c.call, names, runs.c.id, runs.c.workspace)
            return [row.id for row in rows if row.workspace == self._store.workspace]

        return self._database.read(read)

    def _catch_up(self) -> None:
        if not self._archiver.catch_up(CATCH_UP_SECONDS):
            raise RequestError(503, "busy", "History is still being stored. Try again shortly.")

    def _clear_traces(self) -> None:
        """Old values outlive their rows in SQLite's search index and log, and in Redis's log."""
        if self._database.is_sqlite:
            for table in (runs, calls):
                count = -MERGED_PAGES  # A negative count starts a merge of the whole index.
                while self._database.write(partial(_merge_index, table, count), HISTORY_LOCK):
                    count = MERGED_PAGES
            self._database.read(_empty_log)
        with contextlib.suppress(redis.ResponseError):  # A hosted Redis may not allow it.
            self._store.command("BGREWRITEAOF")


def _merge_index(table: Table, count: int, connection: Connection) -> bool:
    """Whether there was anything to merge."""
    index, changes = f"{table.name}_words", "SELECT total_changes()"
    before = connection.exec_driver_sql(changes).scalar_one()
    connection.exec_driver_sql(f"INSERT INTO {index} ({index}, rank) VALUES ('merge', {count})")
    return bool(connection.exec_driver_sql(changes).scalar_one() - before > 1)


def _empty_log(connection: Connection) -> None:
    connection.exec_driver_sql("COMMIT")
    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()

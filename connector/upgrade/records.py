"""Converts runs, calls and ledgers where they are. The archiver then takes them like any other."""

from collections.abc import Collection

import msgspec

from connector.privacy.encryption import Cipher
from connector.redis import keys
from connector.runs.record import UNFINISHED
from connector.runs.redaction import ABANDONED
from connector.upgrade import old_keys
from connector.upgrade.source import Source


class ClearValues(msgspec.Struct):
    """The part of an unfinished run that format 2 encrypts. Each value is JSON."""

    id: str
    input: str
    memory: dict[str, str] = {}


class Records:
    def __init__(self, source: Source, cipher: Cipher) -> None:
        self._source = source
        self._cipher = cipher

    def convert_all(self) -> None:
        source = self._source
        source.note(calls=source.store.now())
        self._convert_runs(source.names_under(keys.RUN), changed=True)
        self._convert_calls(source.names_under(keys.CALL), changed=True)
        for digests in source.batches(source.names_under(keys.IDEMPOTENCY)):
            source.script("keys", to_new=digests, marks_runs=True)
        self._encrypt_ledgers()

    def convert_recent(self, subjects: Collection[str]) -> None:
        """`subjects` are the runs and calls that have had an event since the last sweep."""
        source = self._source
        source.script("calls")
        self._convert_runs([each for each in subjects if each.startswith("run_")], changed=True)
        self._convert_calls([each for each in subjects if each.startswith("call_")], changed=True)
        lists = [("ZRANGE", old_keys.RUNS + status, 0, -1) for status in UNFINISHED]
        unfinished = [run_id for listed in source.store.commands(lists) for run_id in listed]
        self._convert_runs(unfinished, changed=False)
        timers = source.store.command("ZRANGE", old_keys.TIMERS, 0, -1)
        watched = [timer.removeprefix("call ") for timer in timers if timer.startswith("call ")]
        self._convert_calls(watched, changed=False)
        self._encrypt_ledgers()

    def take_over_work(self) -> None:
        self._source.script("work", outcomes=ABANDONED)

    def offer_to_archiver(self) -> None:
        for kind, prefix in (("run", keys.RUN), ("call", keys.CALL)):
            for ids in self._source.batches(self._source.names_under(prefix)):
                self._source.script("step", step="offer", kind=kind, ids=ids)

    def _convert_runs(self, run_ids: Collection[str], *, changed: bool) -> None:
        for ids in self._source.batches(run_ids):
            waiting = self._source.script("runs", ids=ids, changed=changed, encrypted={})
            runs = [msgspec.json.decode(raw, type=ClearValues) for raw in waiting]
            if encrypted := {run.id: self._encrypted_values(run) for run in runs}:
                self._source.script("runs", ids=list(encrypted), encrypted=encrypted)

    def _encrypted_values(self, run: ClearValues) -> dict[str, object]:
        variables = {name: self._encrypt_json(value) for name, value in run.memory.items()}
        return {"values": self._encrypt_json(run.input), "variables": variables}

    def _convert_calls(self, call_ids: Collection[str], *, changed: bool) -> None:
        for ids in self._source.batches(call_ids):
            self._source.script("calls", ids=ids, changed=changed)

    def _encrypt_ledgers(self) -> None:
        for ids in self._source.batches(self._source.names_under(keys.LEDGER)):
            encrypted = []
            for ledger, name, clear in self._source.script("ledgers", ids=ids, encrypted=[]):
                token = self._encrypt_json(clear) if name else self._cipher.encrypt(clear)
                encrypted.append((ledger, name, clear, token))
            if encrypted:
                self._source.script("ledgers", ids=[], encrypted=encrypted)

    def _encrypt_json(self, text: str) -> str:
        return self._cipher.encrypt(msgspec.Raw(text))

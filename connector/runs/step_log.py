"""Keeps a run's progress, and the masked record of each step, in step with each other."""

import time
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from msgspec import structs

from connector.model import Kind, Outcome, RunStatus
from connector.privacy.encryption import Cipher
from connector.privacy.masking import Masker
from connector.runs.progress import OpenStep, Passed, Progress, StepRecord, StepStatus
from connector.runs.record import Run, to_json
from connector.runs.redaction import redact
from connector.speech.data import fit
from connector.tools.steps.plan import Place, StepsHandler
from connector.tools.typed_secrets import without_secrets

SHOWN_BYTES = 2000  # Of each request and each reply.
LONGEST_ADDRESS = 500
EARLIER = "It was passed in an earlier run, and not repeated."


class StepLog:
    """Lookups that run at once share it, and each writes only under its own path."""

    def __init__(self, run: Run, handler: StepsHandler, masker: Masker, cipher: Cipher) -> None:
        self.places = handler.places
        self._cipher = cipher
        self._masker = masker
        self._secrets: list[str] = []
        self.progress = cipher.decrypt(run.progress, Progress) if run.progress else Progress(run.id)
        self._records = {record.path: record for record in run.steps}
        if self.progress.run_id != run.id:  # It goes on from a run that was partly done.
            self.progress = Progress(run.id, self.progress.passed, stopped=self.progress.run_id)
            self.rewind()
            for path in self._records:
                self._update(path, note=EARLIER)
        for passed in self.progress.passed.values():
            if passed.outcome:
                self.learn([passed.outcome.data, passed.outcome.remembered])

    @property
    def masker(self) -> Masker:
        """Also knows what was sensitive in each step, which a later one may send or echo."""
        return self._masker.with_secrets(list(self._secrets))

    @property
    def json(self) -> str:
        return to_json([self._record(path) for path in self.places])

    def lost_actions(self) -> list[str]:
        """Those that were done, or may have been, and that today's definition no longer has."""
        progress = self.progress
        paths = [path for path, each in progress.passed.items() if each.acted]
        paths += [progress.open.path] if progress.open else []
        return [path for path in paths if path not in self.places]

    def fields(self, *, doubtful: bool = False, safe: bool = True) -> dict[str, Any]:
        """Those of `Run` that say where it stands, as step.lua takes them."""
        opened = self.progress.open
        return {
            "has_steps": True,
            "progress": self._cipher.encrypt(self.progress),
            "steps": self.json,
            "step": self.places[opened.path].number if opened else False,
            "acted": self.progress.acted,
            "doubtful": doubtful,
            "safe": safe,
        }

    def learn(self, value: Any) -> None:
        self._secrets += self._masker.secrets_in(value)

    def rewind(self) -> None:
        self.progress.rewind()
        passed = self.progress.passed
        self._records = {path: each for path, each in self._records.items() if path in passed}

    def has_acted(self, path: str) -> bool:
        """In that step, or in one of its tool's."""
        passed = self.progress.passed
        return any(passed[each].acted for each in passed if _is_within(each, path))

    def forget(self, path: str) -> None:
        """That step will run again."""
        for each in self.places:
            if _is_within(each, path):
                self.progress.passed.pop(each, None)
                self._records.pop(each, None)

    def begin(self, path: str, arguments: Any = None) -> None:
        self._records.pop(path, None)
        self._update(path, status=StepStatus.RUNNING, request=self._shown(arguments))

    def open(self, path: str, *, optional: bool) -> None:
        self.progress.open = OpenStep(path, round(time.time() * 1000), optional)

    def wait(self, path: str) -> None:
        if self.progress.open:
            self.progress.open = structs.replace(self.progress.open, waiting=True)
        self._update(path, status=StepStatus.WAITING)

    def sent(self, path: str, method: str, url: str, body: bytes | None) -> None:
        """Headers are never kept. The query is data, so that its fields are masked by name."""
        # Whatever the console would hide in the definition is hidden here too.
        http = without_secrets({"http": {"url": url, "body": body and _body(body)}})["http"]
        address, _, query = http["url"].partition("?")  # With a connection it is only a path.
        request = {"query": _fields(query), "body": http["body"]}
        self._update(
            path,
            address=f"{method} {self.masker.refusal(address)}"[:LONGEST_ADDRESS],
            request=self._shown({name: part for name, part in request.items() if part}),
        )

    def skip(self, path: str, why: str) -> None:
        self.progress.passed[path] = Passed()
        self._records.pop(path, None)
        for each in self.places:
            if _is_within(each, path):
                self._update(each, status=StepStatus.SKIPPED, note=why)

    def end(self, path: str, outcome: Outcome, seconds: float, note: str | None = None) -> None:
        self.learn([outcome.data, outcome.remembered])
        stored = redact(outcome, self.masker).stored
        self._update(
            path,
            status=StepStatus(outcome.status),
            reply=fit(stored.data, SHOWN_BYTES)[0],
            http_status=stored.http_status,
            error=stored.error,
            detail=stored.detail,
            note=note,
            milliseconds=round(seconds * 1000),
            provisional=outcome.provisional,
        )
        if outcome.status is RunStatus.UNKNOWN:
            return  # It stays open until it is settled.
        record = self._record(path)
        done = record.kind is Kind.ACTION and outcome.status is RunStatus.SUCCEEDED
        self.progress.passed[path] = Passed(outcome, done and not record.has_steps)
        if self.progress.open and self.progress.open.path == path:
            self.progress.open = None

    def _shown(self, value: Any) -> Any:
        if not value:
            return None
        self.learn(value)
        masker = self.masker
        return fit(masker.mask(value, masker.refusal), SHOWN_BYTES)[0]

    def _record(self, path: str) -> StepRecord:
        return self._records.get(path) or _blank(path, self.places[path])

    def _update(self, path: str, **changes: Any) -> None:
        self._records[path] = structs.replace(self._record(path), **changes)


def _is_within(path: str, outer: str) -> bool:
    return f"{path}/".startswith(f"{outer}/")


def _blank(path: str, place: Place) -> StepRecord:
    tool = place.step.tool
    has_steps = isinstance(tool.handler, StepsHandler)
    return StepRecord(path, place.name, place.step.style, tool.kind, has_steps=has_steps)


def _fields(form: str) -> dict[str, Any]:
    found: dict[str, list[str]] = {}
    for name, value in parse_qsl(form, keep_blank_values=True):
        found.setdefault(name, []).append(value)
    return {name: values if values[1:] else values[0] for name, values in found.items()}


def _body(body: bytes) -> Any:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(body)
    text = body.decode()
    return _fields(text) if "=" in text and not {" ", "<"} & set(text) else text

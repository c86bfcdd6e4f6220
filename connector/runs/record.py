"""A run as Redis holds it. Scripts read its flat fields; users' data stays JSON text inside."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import msgspec

from connector.model import AnswerStatus, Call, Kind, Outcome, Reaction, RunStatus, iso_time

UNFINISHED = (RunStatus.QUEUED, RunStatus.RUNNING, RunStatus.WAITING)
HEARD = ("reply", "repeat", "check_status", "push")

_encode = msgspec.json.Encoder().encode


def to_json(value: object) -> str:
    return _encode(value).decode()


class Request(msgspec.Struct, frozen=True, omit_defaults=True):
    """What was asked, masked: the part of a run that history keeps."""

    arguments: Mapping[str, Any]
    platform: str  # Or "api", "console" or "cli".
    call_id: str | None = None
    caller: str | None = None
    variables: Mapping[str, Any] = {}
    warnings: tuple[str, ...] = ()
    masked: bool = False  # Something is hidden, so the run cannot be replayed from this.


class Input(msgspec.Struct, frozen=True, omit_defaults=True):
    """The real values, kept only until the run ends."""

    arguments: Mapping[str, Any]
    variables: Mapping[str, Any] = {}


class Told(msgspec.Struct, frozen=True, omit_defaults=True):
    """One thing that the agent was told about a run."""

    time: int
    status: AnswerStatus
    reaction: Reaction
    text: str
    milliseconds: float = 0  # From the request's arrival to this answer.
    deadline: float = 0
    way: str = "reply"  # Or "repeat", "check_status" or "push".
    warnings: tuple[str, ...] = ()


class StoredOutcome(msgspec.Struct, frozen=True, omit_defaults=True):
    data: Any = None
    error: str | None = None
    detail: str | None = None
    reaction: Reaction | None = None
    post_call_prompt: str | None = None
    http_status: int | None = None
    omitted: int = 0
    remembered: Mapping[str, Any] | None = None  # Masked.

    def outcome(self, status: RunStatus) -> Outcome:
        return Outcome(status, *msgspec.structs.astuple(self))


class Run(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    id: str
    tool: str
    kind: Kind
    status: RunStatus
    created: int  # Times are milliseconds since the epoch.
    request_json: str = msgspec.field(name="request")
    outcome_json: str | None = msgspec.field(name="outcome", default=None)
    input_json: str | None = msgspec.field(name="input", default=None)
    told_json: tuple[str, ...] = msgspec.field(name="told", default=())
    memory: Mapping[str, str] | None = None  # The call's remembered variables, each as JSON.
    masked_memory: Mapping[str, str] | None = None
    started: int | None = None
    finished: int | None = None
    attempts: int = 0
    call: str | None = None  # The id of the call's record.
    ledger: str | None = None
    fingerprints: tuple[str, ...] = ()
    queue: str | None = None
    timeout_ms: int = 0
    safe: bool = False  # It may be run again after an unclear end.
    doubtful: bool = False  # An earlier attempt may have taken effect.
    unlocks: bool = False  # Another tool has this one as a prerequisite.
    optional_answer: bool = False  # A background Zap, which need not answer.
    expects: str | None = None  # What the caller must learn: the "result", or only a "failure".
    push: bool = False
    heard: str | None = None
    follow_up: str | None = None  # A job to queue when the run ends.
    replaced_by: str | None = None  # The run that repeated this one after it failed.
    history: str | None = None
    unadmitted: str | None = None  # Set if Redis missed the request: its key's digest, or "".

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED

    @cached_property
    def request(self) -> Request:
        return msgspec.json.decode(self.request_json, type=Request)

    @cached_property
    def outcome(self) -> Outcome:
        stored = msgspec.json.decode(self.outcome_json or "{}", type=StoredOutcome)
        return stored.outcome(self.status)

    @property
    def known(self) -> dict[str, Any]:
        """The variables that the call had remembered when this run began, masked."""
        return decode_memory(self.masked_memory or {})

    @property
    def told(self) -> list[Told]:
        return [msgspec.json.decode(told, type=Told) for told in self.told_json]

    @property
    def warnings(self) -> list[str]:
        late = (warning for told in self.told for warning in told.warnings)
        return list(dict.fromkeys((*self.request.warnings, *late)))

    @property
    def was_heard(self) -> bool | None:
        """None while that is open, or where no caller was waiting to hear."""
        return True if self.heard in HEARD else False if self.heard == "unheard" else None

    def real_values(self, *, with_secrets: bool = True) -> tuple[Mapping[str, Any], Call]:
        """The unmasked arguments and call of an unfinished run.

        Without `with_secrets`, what other tools remembered stays masked.
        """
        given = msgspec.json.decode(self.input_json or "", type=Input)
        remembered = decode_memory(self.memory or {}) if with_secrets else self.known
        variables = {**given.variables, **remembered}
        request = self.request
        return given.arguments, Call(
            request.call_id, request.caller, variables, request.platform, self.id
        )

    def public(self) -> dict[str, Any]:
        """The run as the API, events and callbacks show it."""
        return {
            "id": self.id,
            "tool": self.tool,
            "status": self.status.value,
            "arguments": self.request.arguments,
            "result": self.outcome.data,
            "error": self.outcome.error,
            "detail": self.outcome.detail,
            "warnings": self.warnings,
            "heard": self.was_heard,
            "attempts": self.attempts,
            "platform": self.request.platform,
            "call_id": self.request.call_id,
            "call": self.call,
            "caller": self.request.caller,
            "replaced_by": self.replaced_by,
            "created_at": iso_time(self.created),
            "finished_at": iso_time(self.finished) if self.finished else None,
        }


decode_run = msgspec.json.Decoder(Run).decode


def decode_memory(memory: Mapping[str, str]) -> dict[str, Any]:
    return {name: msgspec.json.decode(value) for name, value in memory.items()}

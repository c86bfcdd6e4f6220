"""Every change of a run's state. Each is one script, atomic with the events that it causes."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal

import msgspec

from connector.model import Rerun, new_id
from connector.redis.connection import SOCKET_TIMEOUT, RedisFull, RedisStore
from connector.runs.record import Run, Told, decode_run, to_json
from connector.runs.redaction import ABANDONED, Redacted


class Verdict(StrEnum):
    NEW = "new"
    JOIN = "join"  # The same run is in flight.
    CLAIM = "claim"  # It has ended, and nobody has heard how.
    DONE = "done"  # It has ended, and was heard.
    ASK = "ask"
    REFUSE = "refuse"
    IGNORE = "ignore"  # A refusal that is not worth recording again.
    CONFLICT = "conflict"
    FULL = "full"


class Admission(msgspec.Struct, frozen=True, omit_defaults=True):
    """A run that a request would start, and the rules that it must pass."""

    run: Run
    rerun: Rerun
    prerequisites: tuple[str, ...]
    context: dict[str, str] | None = None
    idempotency_key: str | None = None
    confirm: bool = False
    confirmed: bool = False
    direct: bool = False  # From a person or a Zap, not from an agent that could be asked.
    replays: str | None = None
    wait_ms: int | None = None  # How long the request will wait for the outcome.
    owner: str | None = None  # The process that runs it at once, instead of a worker.
    full: bool = False


@dataclass(frozen=True, slots=True)
class Decision:
    verdict: Verdict
    run: Run | None = None
    reason: str = ""
    call: str | None = None


WITH_RUN = (Verdict.NEW, Verdict.JOIN, Verdict.CLAIM, Verdict.DONE)


def _decision(verdict: str, value: str = "", call: str | None = None) -> Decision:
    if verdict in WITH_RUN:
        return Decision(Verdict(verdict), decode_run(value), call=call)
    return Decision(Verdict(verdict), reason=value, call=call)


class Lifecycle:
    def __init__(self, store: RedisStore, process: str) -> None:
        self._store = store
        self.process = process

    def admit(self, admission: Admission, timeout: float = SOCKET_TIMEOUT) -> Decision:
        try:
            return _decision(*self._store.script("admit", admission, timeout))
        except RedisFull:
            return Decision(Verdict.FULL)

    def claim(self, run_id: str, context: dict[str, str] | None, wait: float) -> Decision:
        arguments = {"id": run_id, "wait_ms": round(wait * 1000), "context": context or False}
        return _decision(*self._store.script("claim", arguments, wait))

    def start(self, run_id: str, token: str) -> tuple[Run, float] | None:
        """The run and the seconds that it has left, if this attempt may execute it."""
        started = self._store.insist(
            "start", {"id": run_id, "owner": self.process, "token": token, "outcomes": ABANDONED}
        )
        return (decode_run(started[0]), started[1] / 1000) if started else None

    def suspend(
        self, run_id: str, token: str, attempts: int, doubtful: bool, delay: float | None = None
    ) -> bool:
        """Wait for a Zap, or with `delay` for another attempt. False if the run has moved on."""
        arguments = {"id": run_id, "token": token, "attempts": attempts, "doubtful": doubtful}
        if delay is not None:
            arguments["delay_ms"] = round(delay * 1000)
        return bool(self._store.insist("suspend", arguments))

    def finish(self, run_id: str, token: str, redacted: Redacted, attempts: int) -> bool:
        """Store an attempt's outcome, however long Redis is away. False if there is no such run."""
        arguments = _finishing(run_id, token, redacted, "attempt") | {"attempts": attempts}
        return bool(self._store.insist("finish", arguments))

    def settle(
        self, run_id: str, redacted: Redacted, by: Literal["answer", "person"]
    ) -> tuple[bool, Run] | None:
        """Give a run an outcome from outside. Says whether it was taken, and how the run stands."""
        reply = self._store.script("finish", _finishing(run_id, new_id(by), redacted, by))
        return (bool(reply[0]), decode_run(reply[1])) if reply else None

    def begin_push(self, run_id: str, token: str) -> tuple[Run, str | None] | None:
        """The run and its call's control URL, if its result is still to be told."""
        reply = self._store.insist("push", {"id": run_id, "token": token, "step": "begin"})
        return (decode_run(reply[0]), reply[1]) if reply else None

    def end_push(self, run_id: str, token: str, told: Told | None) -> None:
        step = "done" if told else "failed"
        self._store.insist(
            "push", {"id": run_id, "token": token, "step": step, "told": to_json(told)}
        )


def _finishing(run_id: str, token: str, redacted: Redacted, by: str) -> dict[str, Any]:
    masked = redacted.stored.remembered or {}
    remembered = {
        name: (to_json(value), to_json(masked[name]))
        for name, value in (redacted.remembered or {}).items()
    }
    return {
        "id": run_id,
        "token": token,
        "by": by,
        "status": redacted.status,
        "outcome": redacted.json,
        "remembered": remembered or False,
        "provisional": redacted.provisional,
    }

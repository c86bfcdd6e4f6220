"""How far a run's steps have come: the real results that it goes on from, and what people see."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import msgspec

from connector.model import Kind, Outcome, RunStatus


class StepStatus(StrEnum):
    NOT_RUN = "not_run"
    SKIPPED = "skipped"
    RUNNING = "running"
    WAITING = "waiting"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNKNOWN = "unknown"


class StepRecord(msgspec.Struct, frozen=True, omit_defaults=True):
    """One step as history keeps it, masked."""

    path: str
    name: str
    style: str
    kind: Kind
    status: StepStatus = StepStatus.NOT_RUN
    has_steps: bool = False  # Its tool's own steps follow it.
    address: str | None = None  # With the method. Not for a viewer, and nor is `detail`.
    request: Any = None
    reply: Any = None
    http_status: int | None = None
    error: str | None = None
    detail: str | None = None
    note: str | None = None  # Why it was skipped, or how it came to count as done.
    milliseconds: int | None = None
    provisional: bool = False  # A background Zap took the work, and may yet say how it went.


class Passed(msgspec.Struct, frozen=True, omit_defaults=True):
    outcome: Outcome | None = None  # None if it was skipped.
    acted: bool = False  # It is an action, and it was done.


class OpenStep(msgspec.Struct, frozen=True, omit_defaults=True):
    """A step that may have been sent, and has not ended."""

    path: str
    started: int
    optional: bool = False
    waiting: bool = False  # Its Zap has taken it.


class Progress(msgspec.Struct, omit_defaults=True):
    """Kept encrypted, and only while the run can go on."""

    run_id: str
    passed: dict[str, Passed] = {}  # By path, in the order in which they ended.
    open: OpenStep | None = None
    attempts: dict[str, int] = {}  # Made so far, by each step that waits to be tried again.
    stopped: str | None = None  # The run that ended partial or unknown, which this goes on from.
    rechecked: list[str] = []  # The paths of the tools whose stale lookups were dropped since.

    @property
    def acted(self) -> bool:
        return any(each.acted for each in self.passed.values())

    def rewind(self) -> None:
        """Go back to just after the last finished action, so that later lookups run again."""
        self.open = None
        while self.passed and not next(reversed(self.passed.values())).acted:
            self.passed.popitem()


def step_reference(run_id: str, number: int) -> str:
    """Stands in for the run's id in one step: in its idempotency key, and in a Zap's answer."""
    return f"{run_id}-{number}"


def read_reference(reference: str) -> tuple[str, int | None]:
    run_id, _, number = reference.rpartition("-")
    is_step = run_id and number.isdecimal() and len(number) <= 3
    return (run_id, int(number)) if is_step else (reference, None)


def as_it_ended(step: StepRecord, status: RunStatus) -> StepRecord:
    """A run that is given up leaves the step that it was in open."""
    if step.status not in (StepStatus.RUNNING, StepStatus.WAITING):
        return step
    ended = StepStatus.FAILED if status is RunStatus.PARTIAL else StepStatus(status)
    return msgspec.structs.replace(step, status=ended)


def account_of(steps: Sequence[StepRecord], status: RunStatus) -> str | None:
    """What was and was not done, for the agent. None where the status says it all."""
    done, unsure, left = [], [], []
    for step in steps:
        acts = step.kind is Kind.ACTION
        if step.has_steps or step.style == "fail":
            continue
        if acts and step.status is StepStatus.SUCCEEDED:
            done.append(step.name)
        elif step.status is StepStatus.UNKNOWN:
            unsure.append(step.name)
        elif step.status is StepStatus.FAILED or (acts and step.status is StepStatus.NOT_RUN):
            left.append(step.name)
    lists = (("Done", done), ("Not confirmed", unsure), ("Not done", left))
    told = " ".join(f"{label}: {', '.join(names)}." for label, names in lists if names)
    if status is RunStatus.PARTIAL:
        return f"Only part of this was done. {told}".strip()
    if status is RunStatus.UNKNOWN and done:
        return told
    if status is RunStatus.SUCCEEDED and left:
        return f"An optional step failed. {told} Say nothing that relies on what was not done."
    if status is RunStatus.SUCCEEDED and not done and any(s.kind is Kind.ACTION for s in steps):
        return "Nothing was changed, because no action applied. Do not say that anything was."
    return None

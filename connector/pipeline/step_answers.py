"""Gives one step of a run its outcome from outside: a Zap's answer, or what a person found."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from connector.model import Outcome, RunStatus
from connector.privacy.encryption import Cipher
from connector.privacy.masking import Masker
from connector.runs.execution import ending_of
from connector.runs.lifecycle import Lifecycle
from connector.runs.record import Run
from connector.runs.step_log import StepLog
from connector.tools.handlers.zap import read_answer
from connector.tools.steps.plan import StepsHandler

By = Literal["answer", "person"]
SETTLED = "A person settled this step."


class StepAnswers:
    """For one run. Each method says whether the outcome was taken, and how the run stands."""

    def __init__(
        self, lifecycle: Lifecycle, cipher: Cipher, run: Run, handler: StepsHandler, masker: Masker
    ) -> None:
        self._lifecycle = lifecycle
        self._run = run
        self._log = StepLog(run, handler, masker, cipher)

    def close(self, outcome: Outcome, by: By) -> tuple[bool, Run] | None:
        """The open step ends. The run goes on, unless that outcome stops it.

        None if the tool no longer has that step.
        """
        run, opened = self._run, self._log.progress.open
        if opened is None or self._log.lost_actions():
            return None
        seconds = max(time.time() - opened.started / 1000, 0)
        self._log.end(opened.path, outcome, seconds, SETTLED if by == "person" else None)
        if run.status is RunStatus.UNKNOWN:
            self._log.progress.stopped, self._log.progress.rechecked = run.id, []
        may_fail = opened.optional and outcome.status is RunStatus.FAILED
        if outcome.status is RunStatus.SUCCEEDED or may_fail:
            return self._lifecycle.close_step(run.id, run.step, self._log.fields(), by)
        return self._stop(outcome, by, run.step)

    def answer(self, number: int, fields: Mapping[str, Any]) -> tuple[bool, Run] | None:
        """A Zap answers the step that it was sent, and no other."""
        run, opened = self._run, self._log.progress.open
        record = run.steps[number - 1] if 0 < number <= len(run.steps) else None
        place = record and self._log.places.get(record.path)
        if not (record and place and place.step.tool.handler.style == "zap"):
            return False, run
        outcome = read_answer(place.step.tool, record.kind, fields)
        if opened and run.step == number:
            return self.close(outcome, "answer")
        return self._correct(record.path, outcome) if record.provisional else (False, run)

    def _correct(self, path: str, outcome: Outcome) -> tuple[bool, Run] | None:
        """A background Zap, which the run did not wait for, says how it went."""
        if outcome.status is RunStatus.SUCCEEDED:
            return True, self._run
        if not self._run.is_finished:
            return False, self._run
        self._log.end(path, outcome, 0)
        return self._stop(outcome, "answer", None)

    def _stop(self, outcome: Outcome, by: By, step: int | None) -> tuple[bool, Run] | None:
        ending = ending_of(None, outcome, self._log.masker)
        ending = replace(ending, steps=self._log.json, step=step)
        return self._lifecycle.settle(self._run.id, ending, by)

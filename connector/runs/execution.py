"""Executes a run: its attempts, the waits between them, and the storing of its outcome."""

import time
from dataclasses import replace

from connector.logs import log
from connector.model import Outcome, RunStatus, new_id
from connector.runs.attempts import UNAVAILABLE, Attempts
from connector.runs.lifecycle import Lifecycle
from connector.runs.record import Run
from connector.runs.redaction import Redacted, redact
from connector.runs.retries import retry_delay
from connector.speech.answers import UNCONFIRMED
from connector.tools.catalog import Catalog
from connector.tools.tool import Tool

LONGEST_PAUSE = 0.5  # A longer wait is stored, so that it survives a restart and holds no slot.
STALLED = "Its worker stalled before it began, so nothing was run."


class Executor:
    def __init__(self, lifecycle: Lifecycle, catalog: Catalog, attempts: Attempts) -> None:
        self._lifecycle = lifecycle
        self._catalog = catalog
        self._attempts = attempts

    def execute_queued(self, run_id: str) -> None:
        token = new_id("try")
        started = self._lifecycle.start(run_id, token)
        if started is None:
            return
        run, seconds_left = started
        tool = self._catalog.for_run(run.tool)
        if tool is None or run.is_finished:
            not_run = Outcome(
                RunStatus.UNKNOWN if run.doubtful else RunStatus.FAILED,
                error=UNAVAILABLE,
                detail=STALLED if tool else f"The worker has no tool named {run.tool}.",
            )
            redacted, attempts = redact(not_run, self._catalog.masker(None)), run.attempts
        elif ended := self.execute(tool, run, token, seconds_left):
            redacted, attempts = ended
        else:
            return
        self._lifecycle.finish(run_id, token, redacted, attempts)
        call_id = run.request.call_id
        log("run.ended", run_id=run_id, call_id=call_id, tool=run.tool, status=redacted.status)

    def execute(
        self, tool: Tool, run: Run, token: str | None, seconds_left: float
    ) -> tuple[Redacted, int] | None:
        """The outcome and the count of attempts, or None if the run was suspended.

        Without a `token` the run is not in Redis, and cannot be suspended.
        """
        arguments, call = run.real_values(with_secrets=tool.may_read_secrets)
        give_up = time.monotonic() + seconds_left
        attempts, doubtful = max(run.attempts, 1), run.doubtful
        while True:
            outcome = self._attempts.make(tool, arguments, call, give_up - time.monotonic(), run)
            doubtful = doubtful or outcome.status is RunStatus.UNKNOWN
            if outcome.status is RunStatus.WAITING:
                self._lifecycle.suspend(run.id, token or "", attempts, doubtful)
                return None
            delay = retry_delay(tool, outcome, attempts, give_up - time.monotonic())
            if delay is None:
                break
            log("run.retrying", run_id=run.id, call_id=call.id, tool=tool.name, delay=delay)
            if delay > LONGEST_PAUSE:
                if token and self._lifecycle.suspend(run.id, token, attempts, doubtful, delay):
                    return None
                break
            time.sleep(delay)
            attempts += 1

        if doubtful and outcome.status is RunStatus.FAILED:
            detail = f"An earlier attempt may have taken effect. The last: {outcome.detail}"
            outcome = replace(outcome, status=RunStatus.UNKNOWN, error=UNCONFIRMED, detail=detail)
        masker = self._catalog.masker(tool).knowing([arguments, call.variables])
        return redact(outcome, masker), attempts

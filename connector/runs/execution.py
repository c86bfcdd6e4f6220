"""Executes a run: its attempts, the waits between them, and the storing of its outcome."""

import contextlib
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from msgspec import structs

from connector.database.connection import DatabaseUnavailable
from connector.logs import log
from connector.model import Call, Outcome, RunStatus, new_id
from connector.privacy.encryption import Cipher, WrongKey
from connector.privacy.masking import Masker
from connector.redis.connection import RedisUnavailable
from connector.runs.attempts import UNAVAILABLE, Attempts
from connector.runs.definitions import AcceptedDefinitions, CannotRun
from connector.runs.lifecycle import Ending, Lifecycle
from connector.runs.record import Run
from connector.runs.redaction import redact
from connector.runs.retries import retry_delay
from connector.speech.answers import UNCONFIRMED
from connector.tools.catalog import Catalog
from connector.tools.handlers.outcomes import unlocks
from connector.tools.tool import Tool

LONGEST_PAUSE = 0.5  # A longer wait is stored, so that it survives a restart and holds no slot.
STALLED = "Its worker stalled before it began, so nothing was run."


def ending_of(
    tool: Tool | None, outcome: Outcome, masker: Masker, attempts: int | None = None
) -> Ending:
    succeeded = outcome.status is RunStatus.SUCCEEDED
    redacted = redact(outcome, masker)
    if outcome.warnings:
        warnings = tuple(map(masker.refusal, outcome.warnings))
        redacted = redacted._replace(stored=structs.replace(redacted.stored, warnings=warnings))
    return Ending(redacted, bool(tool and succeeded and unlocks(tool, outcome)), attempts)


class Executor:
    def __init__(
        self,
        lifecycle: Lifecycle,
        catalog: Catalog,
        definitions: AcceptedDefinitions,
        attempts: Attempts,
        cipher: Cipher,
        held: Mapping[str, float],
    ) -> None:
        """`held` has the tools whose runs must wait, each with the seconds between looks."""
        self._held = held
        self._lifecycle = lifecycle
        self._catalog = catalog
        self._definitions = definitions
        self._attempts = attempts
        self._cipher = cipher

    def execute_queued(self, run_id: str) -> None:
        token = new_id("try")
        started = self._lifecycle.start(run_id, token)
        if started is None:
            return
        run, seconds_left = started
        if run.tool in self._held and not run.is_finished:
            self._lifecycle.hold(run, token, self._held[run.tool])
            return
        try:
            if run.is_finished:
                raise CannotRun(STALLED)
            tool = self._definitions.tool_for(run)
            arguments, call = run.real_values(self._cipher, with_secrets=tool.may_read_secrets)
        except (CannotRun, WrongKey, RedisUnavailable) as error:
            status = RunStatus.UNKNOWN if run.doubtful else RunStatus.FAILED
            not_run = Outcome(status, error=UNAVAILABLE, detail=str(error))
            ending: Ending | None = ending_of(None, not_run, self._catalog.masker(None))
        else:
            ending = self.execute(tool, run, token, seconds_left, arguments, call)
        if ending is None:
            return
        if not self._lifecycle.finish(run_id, token, ending):
            self._finish_late(run_id, token, ending)
        status, call_id = ending.redacted.status, run.request.call_id
        log("run.ended", run_id=run_id, call_id=call_id, tool=run.tool, status=status)

    def execute(
        self,
        tool: Tool,
        run: Run,
        token: str | None,
        seconds_left: float,
        arguments: Mapping[str, Any],
        call: Call,
    ) -> Ending | None:
        """None if the run was suspended. Without a `token` it is not in Redis, and cannot be."""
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
        return ending_of(tool, outcome, masker, attempts)

    def _finish_late(self, run_id: str, token: str, ending: Ending) -> None:
        """A true outcome is worth waiting for SQL: it settles a run that was left unknown."""
        while True:
            with contextlib.suppress(DatabaseUnavailable, RedisUnavailable):
                return self._lifecycle.finish_late(run_id, token, ending)
            time.sleep(LONGEST_PAUSE)

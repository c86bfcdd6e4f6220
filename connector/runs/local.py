"""Runs lookups in the process that took the request, with Redis or without it."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from msgspec import structs

from connector.model import Call
from connector.privacy.encryption import Cipher
from connector.privacy.masking import Masker
from connector.runs.attempts import Attempts
from connector.runs.execution import Executor
from connector.runs.journal import Journal
from connector.runs.lifecycle import Ending, Lifecycle
from connector.runs.record import Run
from connector.runs.redaction import Redacted, redact
from connector.runs.waiting import Waiters
from connector.tools.tool import Tool

Spawn = Callable[..., Any]  # Calls a function with arguments on a thread or greenlet of its own.


class LocalRunner:
    def __init__(
        self,
        executor: Executor,
        attempts: Attempts,
        lifecycle: Lifecycle,
        waiters: Waiters,
        journal: Journal,
        cipher: Cipher,
        spawn: Spawn,
    ) -> None:
        self._executor = executor
        self._attempts = attempts
        self._lifecycle = lifecycle
        self._waiters = waiters
        self._journal = journal
        self._cipher = cipher
        self._spawn = spawn
        self._running: set[str] = set()

    def attempt(
        self, tool: Tool, run_id: str, arguments: Mapping[str, Any], call: Call, masker: Masker
    ) -> Redacted:
        """For a tool that never waits."""
        call = Call(call.id, call.caller, call.variables, call.platform, run_id)
        invocation = self._attempts.invocation(tool, arguments, call, tool.timeout)
        return redact(self._attempts.make(invocation), masker)

    def start(self, tool: Tool, run: Run, context: dict[str, str] | None, *, stored: bool) -> None:
        """Run it in the background, and wake its watchers. `stored`: Redis has it, or may have."""
        self._running.add(run.id)
        self._spawn(self._run, tool, run, context, stored)

    def drain(self, seconds: float) -> None:
        give_up = time.monotonic() + seconds
        while self._running and time.monotonic() < give_up:
            time.sleep(0.02)

    def _run(self, tool: Tool, run: Run, context: dict[str, str] | None, stored: bool) -> None:
        try:
            values = run.real_values(self._cipher, with_secrets=tool.may_read_secrets)
            token = run.id if stored else None
            if ending := self._executor.execute(tool, run, token, tool.timeout, *values):
                self._finish(run, ending, context, stored)
        finally:
            self._running.discard(run.id)

    def _finish(
        self, run: Run, ending: Ending, context: dict[str, str] | None, stored: bool
    ) -> None:
        finished = structs.replace(
            run,
            status=ending.redacted.status,
            outcome_json=ending.redacted.json,
            values=None,
            variables=None,
            steps_json=ending.steps,
            attempts=ending.attempts,
            finished=round(time.time() * 1000),
        )
        # What the call's next request depends on must be stored before this one is answered.
        if not (run.started and (ending.redacted.remembered or run.unlocks)):
            self._waiters.wake(finished)
        if not (stored and self._lifecycle.finish(run.id, run.id, ending)):
            self._journal.record(self._lifecycle.workspace, finished, context)
        self._waiters.wake(finished)

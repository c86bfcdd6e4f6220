"""Executes a run: its attempts, the waits between them, and the storing of its outcome."""

import contextlib
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from connector.events.subscriptions import Subscriptions
from connector.logs import log
from connector.model import Call, Kind, Outcome, RunStatus, new_id
from connector.outbound.client import Client
from connector.redis.connection import RedisUnavailable
from connector.runs.lifecycle import Lifecycle
from connector.runs.record import Run
from connector.runs.redaction import Redacted, redact
from connector.runs.retries import retry_delay
from connector.speech.answers import UNCONFIRMED
from connector.tools.catalog import Catalog
from connector.tools.handlers.zap import ZapHandler
from connector.tools.tool import Invocation, Tool

LONGEST_PAUSE = 0.5  # A longer wait is stored, so that it survives a restart and holds no slot.
UNAVAILABLE = "The system is unavailable at the moment."
STALLED = "Its worker stalled before it began, so nothing was run."


class Executor:
    def __init__(
        self,
        lifecycle: Lifecycle,
        catalog: Catalog,
        subscriptions: Subscriptions,
        client: Client,
        secrets: Mapping[str, str],
        callback_url: Callable[[str, float], str],
    ) -> None:
        self._lifecycle = lifecycle
        self._catalog = catalog
        self._subscriptions = subscriptions
        self._client = client
        self._secrets = secrets
        self._callback_url = callback_url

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
            outcome = self.attempt(tool, arguments, call, give_up - time.monotonic(), run)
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

    def attempt(
        self,
        tool: Tool,
        arguments: Mapping[str, Any],
        call: Call,
        timeout: float,
        run: Run | None = None,
    ) -> Outcome:
        invocation = Invocation(
            tool, call.run_id or "", arguments, call, timeout, self._client, self._secrets
        )
        try:
            if run and isinstance(tool.handler, ZapHandler):
                return self._post_to_zap(tool.handler, invocation, run)
            return tool.handler.perform(invocation)
        except Exception as error:  # A fault of ours must not leave the run without an end.
            log("run.crashed", "error", run_id=call.run_id, error=type(error).__name__)
            status = RunStatus.UNKNOWN if tool.kind is Kind.ACTION else RunStatus.FAILED
            return Outcome(status, error=UNAVAILABLE, detail=type(error).__name__)

    def _post_to_zap(self, handler: ZapHandler, invocation: Invocation, run: Run) -> Outcome:
        tool = invocation.tool
        try:
            zap = None if handler.url else self._subscriptions.zap_for(tool.name)
        except RedisUnavailable as error:
            return Outcome(RunStatus.FAILED, error=UNAVAILABLE, detail=str(error), transient=True)
        outcome = handler.perform(
            replace(
                invocation,
                callback_url=self._callback_url(run.id, invocation.timeout),
                zap_subscription=(zap.url, zap.secret) if zap else None,
                # Nobody waits on a call's background Zap, unless it is to be announced.
                awaits_answer=run.expects != "failure",
            )
        )
        if zap and outcome.http_status == 410:
            with contextlib.suppress(RedisUnavailable):  # The next 410 ends the subscription.
                self._subscriptions.delete(zap.id)
        return outcome

"""A circuit breaker: a lookup that keeps failing is answered at once, until a probe succeeds."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from http import HTTPStatus

from connector.logs import log
from connector.model import Outcome, RunStatus
from connector.tools.handlers.outcomes import DOWN
from connector.tools.tool import Tool

OPENS_AFTER = 5  # Runs in a row. The retries of one run count once.
PROBE_EVERY = 5.0
DETAIL = (
    f"It was not tried: {OPENS_AFTER} runs in a row timed out or found the system down. "
    f"One run is let through every {PROBE_EVERY:g} seconds, until one works."
)


@dataclass(slots=True)
class _Outage:
    tool: Tool
    runs: set[str] = field(default_factory=set)  # Those that failed, which may still retry.
    opened: float = math.inf
    next_probe: float = 0


class Breaker:
    """Counts for one workspace in one process, so it costs no trip to Redis."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._outages: dict[str, _Outage] = {}
        self._last_answered: dict[str, float] = {}
        self._lock = threading.Lock()

    def call(
        self, tool: Tool, run_id: str, timeout: float, attempt: Callable[[], Outcome]
    ) -> Outcome:
        began = self._clock()
        if tool.name in self._outages and not self._lets_through(tool, run_id, began):
            # Nobody waits on the line for a background lookup, so it is tried again later.
            return Outcome(RunStatus.FAILED, error=DOWN, detail=DETAIL, transient=tool.background)
        outcome = attempt()
        now = self._clock()
        if now - began >= timeout or _found_it_down(tool, outcome):
            self._count_failure(tool, run_id, began, now)
        elif _was_answered(tool, outcome):
            self._last_answered[tool.name] = now
            outage = self._outages.pop(tool.name, None)
            if outage and len(outage.runs) >= OPENS_AFTER:
                log("lookup.resumed", tool=tool.name)
        return outcome

    def _lets_through(self, tool: Tool, run_id: str, now: float) -> bool:
        with self._lock:
            outage = self._outages.get(tool.name)
            if outage is None or len(outage.runs) < OPENS_AFTER or run_id in outage.runs:
                return True
            if outage.tool.source != tool.source:  # It has been edited, perhaps to mend it.
                self._outages.pop(tool.name, None)
                return True
            if now < outage.next_probe:
                return False
            outage.next_probe = now + PROBE_EVERY
            return True

    def _count_failure(self, tool: Tool, run_id: str, began: float, now: float) -> None:
        if began < self._last_answered.get(tool.name, began):
            return  # The upstream has answered since this was sent.
        with self._lock:
            outage = self._outages.setdefault(tool.name, _Outage(tool))
            if began < outage.opened:
                outage.runs.add(run_id)
            if len(outage.runs) >= OPENS_AFTER and now < outage.opened:
                outage.opened, outage.next_probe = now, now + PROBE_EVERY
                log("lookup.suspended", "warning", tool=tool.name)


def _found_it_down(tool: Tool, outcome: Outcome) -> bool:
    # A Python lookup that was cut off may be a bystander, and its process is soon replaced.
    if outcome.status is not RunStatus.FAILED or tool.handler.style == "python":
        return False
    if outcome.http_status is None:
        return outcome.transient
    return outcome.http_status >= 500 or outcome.http_status == HTTPStatus.REQUEST_TIMEOUT


def _was_answered(tool: Tool, outcome: Outcome) -> bool:
    """A refusal shows that the upstream is back. A request that was never sent shows nothing."""
    sent = outcome.http_status is not None or tool.handler.style == "python"
    return sent or outcome.status is not RunStatus.FAILED

"""When another attempt is safe, and how long to wait before it."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from connector.logs import log
from connector.model import Outcome, RunStatus
from connector.speech.answers import UNCONFIRMED
from connector.tools.tool import Invocation, Tool

# A caller is on the line, and is better served by a quick, true failure than by a long wait.
LIVE_DELAYS = (0.1, 0.5)
BACKGROUND_DELAYS = (0.5, 2, 5, 15, 30, 60, 120, 240)
MOST_INVITED_ATTEMPTS = 10  # When the upstream says when to come back.
SHORTEST_ATTEMPT = 1.0
LONGEST_PAUSE = 0.5  # A longer wait is stored, so that it survives a restart and holds no slot.


class Tried(NamedTuple):
    outcome: Outcome  # Of the last attempt.
    attempts: int
    doubtful: bool  # One of them may have taken effect.
    pause: float | None = None  # It is worth another attempt after this long.


def keep_trying(
    make: Callable[[Invocation], Outcome],
    invocation: Invocation,
    give_up: float,
    attempts: int,
    doubtful: bool,
    background: bool,
    begun: Callable[[], Outcome] | None = None,
) -> Tried:
    """Until an outcome stands, or the next wait is a long one. `attempts` counts the first."""
    tool = invocation.tool
    outcome = begun() if begun else make(invocation)
    while True:
        doubtful = (doubtful and not outcome.conclusive) or outcome.status is RunStatus.UNKNOWN
        delay = _delay(tool, outcome, attempts, give_up - time.monotonic(), background)
        if delay is not None:
            run_id, call_id = invocation.run_id, invocation.call.id
            log("run.retrying", run_id=run_id, call_id=call_id, tool=tool.name, delay=delay)
        if delay is None or delay > LONGEST_PAUSE:
            return Tried(outcome, attempts, doubtful, delay)
        time.sleep(delay)
        attempts += 1
        invocation = replace(invocation, timeout=give_up - time.monotonic())
        outcome = make(invocation)


def in_doubt(outcome: Outcome, doubtful: bool) -> Outcome:
    """A failure proves nothing about an earlier attempt that may have taken effect."""
    if not (doubtful and outcome.status is RunStatus.FAILED):
        return outcome
    detail = f"An earlier attempt may have taken effect. The last: {outcome.detail}"
    return replace(outcome, status=RunStatus.UNKNOWN, error=UNCONFIRMED, detail=detail)


def shortest_attempt(tool: Tool) -> float:
    """An attempt that is cut short would turn a sure failure into an unknown end."""
    return min(SHORTEST_ATTEMPT, tool.timeout / 4)


def _delay(
    tool: Tool, outcome: Outcome, attempts: int, seconds_left: float, background: bool
) -> float | None:
    """Seconds until the next attempt, or None if this outcome stands."""
    safe = outcome.status is RunStatus.FAILED or (
        outcome.status is RunStatus.UNKNOWN and tool.idempotent
    )
    if not (outcome.transient and safe):
        return None
    delays = BACKGROUND_DELAYS if background else LIVE_DELAYS
    if attempts > (len(delays) if outcome.retry_after is None else MOST_INVITED_ATTEMPTS):
        return None
    delay = max(delays[min(attempts, len(delays)) - 1], outcome.retry_after or 0)
    return delay if delay + shortest_attempt(tool) < seconds_left else None

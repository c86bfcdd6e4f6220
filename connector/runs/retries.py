"""When another attempt is safe, and how long to wait before it."""

from connector.model import Outcome, RunStatus
from connector.tools.tool import Tool

# A caller is on the line, and is better served by a quick, true failure than by a long wait.
LIVE_DELAYS = (0.1, 0.5)
BACKGROUND_DELAYS = (0.5, 2, 5, 15, 30, 60, 120, 240)
MOST_INVITED_ATTEMPTS = 10  # When the upstream says when to come back.
SHORTEST_ATTEMPT = 1.0


def retry_delay(tool: Tool, outcome: Outcome, attempts: int, seconds_left: float) -> float | None:
    """Seconds until the next attempt, or None if this outcome stands."""
    safe = outcome.status is RunStatus.FAILED or (
        outcome.status is RunStatus.UNKNOWN and tool.idempotent
    )
    if not (outcome.transient and safe):
        return None
    delays = BACKGROUND_DELAYS if tool.background else LIVE_DELAYS
    if attempts > (len(delays) if outcome.retry_after is None else MOST_INVITED_ATTEMPTS):
        return None
    delay = max(delays[min(attempts, len(delays)) - 1], outcome.retry_after or 0)
    # An attempt that is cut short would turn a sure failure into an unknown end.
    needed = min(SHORTEST_ATTEMPT, tool.timeout / 4)
    return delay if delay + needed < seconds_left else None

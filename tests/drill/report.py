"""What a drill found."""

import re
from collections import Counter
from dataclasses import dataclass

# A worker logs a failure of its own when it finds that Redis has gone.
REDIS_IS_AWAY = re.compile(r'"cause":"(Connection|Timeout|BusyLoading|RedisUnavailable)')


@dataclass(frozen=True)
class Strike:
    fault: str
    at: float
    requests: int  # Waiting for an answer at that moment.
    runs: int  # Being executed: by the worker that was hit, or else by any.


@dataclass(frozen=True)
class Report:
    counts: dict[str, Counter]
    strikes: list[Strike]
    violations: list[tuple[str, str]]  # Each is a kind and a description.


def crashes(log):
    """The lines of a deployment's log that show a fault in the host's own code."""
    return [
        ("crash", line)
        for line in log.splitlines()
        if line.startswith("Traceback") or '.crashed"' in line or '.failed"' in line
        if not ('"worker.failed"' in line and REDIS_IS_AWAY.search(line))
    ]

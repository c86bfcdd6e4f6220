"""The steps of a run that has just been tried."""

import time

from connector.host import Host
from connector.runs.progress import StepRecord

RECORDING_SECONDS = 0.5
POLL_SECONDS = 0.02


def steps_of(host: Host, run_id: str) -> list[StepRecord]:
    """A lookup is answered a moment before it is stored, so this waits for that."""
    give_up = time.monotonic() + RECORDING_SECONDS
    while True:
        run = host.history.get(run_id)
        if (run and run.is_finished) or time.monotonic() > give_up:
            return run.steps if run else []
        time.sleep(POLL_SECONDS)

"""Shares the process with other requests during a long loop."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from connector.outbound.pausing import let_others_run

TURN_SECONDS = 0.003

Item = TypeVar("Item")


def paced(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, with a pause whenever the loop over them has run for a few milliseconds."""
    pause_at = time.monotonic() + TURN_SECONDS
    for item in items:
        yield item
        if time.monotonic() > pause_at:
            let_others_run()
            pause_at = time.monotonic() + TURN_SECONDS

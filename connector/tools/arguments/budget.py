"""Keeps the cleaning of one request's arguments from holding up other callers."""

import time
from typing import ClassVar

SLICE_SECONDS = 0.001  # Work that may be done without a pause. Usual requests need far less.
ASSURED_SECONDS = 0.02  # Work that is allowed however busy the process is.
LONGEST_SECONDS = 1.0  # By the clock, so the calls of one batch spend the same second.
TURN_SPACING = 1.5  # Turns fill two thirds of the process's time at most.
SHORTEST_GAP = 0.0002  # Between turns, so that the process has looked for other work.


class TooSlowError(Exception):
    """The request has used up its time."""


class Budget:
    """Long work is done in turns, which all requests in the process queue for.

    Pausing is not enough: 32 calls that each pause would still run back to back.
    """

    __slots__ = ("_granted", "_pause_at", "_started")
    _next_turn: ClassVar[float] = 0.0  # Threads may race for it, and then only share a turn.
    _last_pause: ClassVar[float] = 0.0

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._pause_at = self._started + SLICE_SECONDS
        self._granted = 0.0

    def pause_if_due(self) -> None:
        if time.monotonic() > self._pause_at:
            self.wait_for_turn(2 * SLICE_SECONDS)

    def wait_for_turn(self, seconds: float) -> None:
        """Call it before `seconds` of work that cannot pause."""
        self._granted += seconds
        while True:
            now = Budget._last_pause = time.monotonic()
            turn = max(now + 2 * SHORTEST_GAP, Budget._next_turn)
            if self._granted > ASSURED_SECONDS and turn - self._started > LONGEST_SECONDS:
                raise TooSlowError
            Budget._next_turn = turn + seconds * TURN_SPACING
            time.sleep(turn - now)
            # After a delay, many turns fall due at once. All but the first queue again.
            if time.monotonic() - Budget._last_pause > SHORTEST_GAP:
                break
        self._pause_at = time.monotonic() + seconds

"""Locks on spans of time, which providers lack: they accept overlapping events."""

import contextlib
import secrets
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

import msgspec

from connector.calendars.calendar import Refused, Unavailable
from connector.calendars.rules import Obstacle, Span
from connector.redis.connection import RedisStore, RedisUnavailable

LAG_MS = 60_000  # After a write, until the provider's listings surely show it.
REFUSALS = {
    "taken": Obstacle.TAKEN.value,
    "changing": "Another change to that booking has not been confirmed yet.",
}


class Hold(msgspec.Struct, omit_defaults=True):
    booking: str
    starts: int  # In seconds since the epoch.
    ends: int
    workspace: str
    token: str  # Only the attempt that knows it may release the hold.
    blocks: bool  # Afterwards it is kept only to tell a retry what its run has done.
    written: int | None = None  # In milliseconds, by Redis's clock.

    @property
    def span(self) -> Span:
        return Span.of_seconds(self.starts, self.ends)


class Holds:
    """Those of one provider's calendar, each under the id of its run. See lua/hold_time.lua."""

    def __init__(self, store: RedisStore, place: str, is_over: Callable[[str], bool]) -> None:
        """`is_over` says whether a run has ended in a known way, or been settled."""
        self._store = store
        self._place = place
        self._is_over = is_over

    def read(self) -> dict[str, Hold]:
        holds = msgspec.json.decode(self._step("read"), type=dict[str, Hold])
        for run, hold in list(holds.items()):
            if not hold.written and hold.workspace == self._store.workspace and self._is_over(run):
                self._step("release", id=run, token=hold.token)
                del holds[run]
        return holds

    @contextlib.contextmanager
    def holding(self, run: str, booking: str, span: Span, buffer: timedelta) -> Iterator[None]:
        """Around a check and a write. After an unclear end, the time stays held."""
        hold = Hold(booking, *span.seconds, self._store.workspace, secrets.token_hex(8), True)
        verdict = self._step("take", id=run, hold=hold, buffer=buffer.total_seconds())
        if verdict in REFUSALS:
            raise Refused(REFUSALS[verdict])
        try:
            yield
        except (Refused, Unavailable) as error:
            if not (isinstance(error, Unavailable) and error.unsure):
                with contextlib.suppress(Unavailable):
                    self._step("release", id=run, token=hold.token)
            raise
        with contextlib.suppress(Unavailable):  # It is written, whatever Redis knows of that.
            self._step("written", id=run)

    def _step(self, step: str, **arguments: Any) -> str:
        try:
            reply = self._store.script(
                "hold_time", {"place": self._place, "step": step, "lag": LAG_MS, **arguments}
            )
        except RedisUnavailable as error:
            raise Unavailable(str(error)) from None
        return str(reply)

"""Busy times that are fetched as a call begins, so that its caller waits for no provider."""

import contextlib
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import msgspec

from connector.calendars.calendar import Event, Unavailable
from connector.calendars.holds import LAG_MS, Hold
from connector.calendars.rules import Span
from connector.redis import keys
from connector.redis.connection import RedisStore, RedisUnavailable

LONGEST_WAIT = 1.5  # For a fetch that is in flight. After that, asking for less is quicker.
LOOK_EVERY = 0.01


class Stored(msgspec.Struct):
    covers: tuple[int, int]  # Times are seconds since the epoch.
    busy: list[tuple[int, int, str]]  # With the booking's id, where it is one of ours.
    codes: set[str]  # Digests of the confirmation codes in use.


@dataclass(frozen=True, slots=True)
class Snapshot:
    fetched: int  # When the fetch began, in milliseconds by Redis's clock.
    stored: Stored

    def busy_times(self, span: Span, holds: Iterable[Hold]) -> list[Span] | None:
        """With what we have booked, moved and cancelled since. None if it lacks part of `span`."""
        (start, end), (first, last) = span.seconds, self.stored.covers
        if start < first or end > last:
            return None
        since = [hold for hold in holds if (hold.written or 0) + LAG_MS > self.fetched]
        latest = {hold.booking: hold.span for hold in sorted(since, key=lambda h: h.written or 0)}
        return [*latest.values()] + [
            Span.of_seconds(starts, ends)
            for starts, ends, booking in self.stored.busy
            if starts < end and start < ends and booking not in latest
        ]


class Prefetched:
    """One calendar's, for one call. See lua/busy_times.lua. Without Redis there is simply none."""

    def __init__(
        self, store: RedisStore, key: str, call_id: str, digest: Callable[[str], str]
    ) -> None:
        self._store = store
        self._key = key
        self._call = digest(f"call {call_id}")
        self._digest = digest

    def refresh(self, span: Span, read: Callable[[Span], list[Event]]) -> None:
        """Once a call, and not if another process is at it or has just been."""
        verdict, *began = self._step("begin")
        if verdict != "begun":
            return
        result = {}
        with contextlib.suppress(Unavailable):
            events = read(span)
            busy = [(*each.span.seconds, each.id) for each in events if each.is_busy]
            codes = {self._code_digest(each.code) for each in events if each.code}
            result["times"] = msgspec.json.encode(Stored(span.seconds, busy, codes)).decode()
        self._step("end", began=began[0], **result)

    def get(self, seconds: float = LONGEST_WAIT) -> Snapshot | None:
        give_up = time.monotonic() + seconds
        while (reply := self._step("read"))[0] == "wait" and time.monotonic() < give_up:
            time.sleep(LOOK_EVERY)
        if reply[0] != "fresh":
            return None
        return Snapshot(int(reply[1]), msgspec.json.decode(reply[2], type=Stored))

    def lacks_code(self, code: str) -> bool:
        """False also when that cannot be told."""
        snapshot = self.get(0)
        return snapshot is not None and self._code_digest(code) not in snapshot.stored.codes

    def forget(self) -> None:
        with contextlib.suppress(RedisUnavailable):
            self._store.command("DEL", self._store.key(keys.BUSY_TIMES, self._key))

    def _code_digest(self, code: str) -> str:
        return self._digest(f"in use {code}")[:8]

    def _step(self, step: str, **arguments: Any) -> list[str]:
        if self._store.healthy:
            with contextlib.suppress(RedisUnavailable):
                given = {"key": self._key, "call": self._call, "step": step, **arguments}
                return list(self._store.script("busy_times", given))
        return ["none"]

"""Which bookings a call has made. They are the caller's own, whatever number they are under."""

from collections.abc import Callable
from contextlib import suppress

from connector.calendars.guesses import CALL_SECONDS
from connector.model import Call
from connector.redis import keys
from connector.redis.connection import RedisStore, RedisUnavailable


class JustBooked:
    def __init__(self, store: RedisStore, digest: Callable[[str], str]) -> None:
        self._store = store
        self._digest = digest

    def add(self, call: Call, calendar: str, booking: str) -> None:
        if call.id:
            key = self._key(call, calendar)
            with suppress(RedisUnavailable):  # The booking stands, and its code still opens it.
                self._store.commands([("SADD", key, booking), ("EXPIRE", key, CALL_SECONDS)])

    def ids(self, call: Call, calendar: str) -> set[str]:
        if call.id:
            with suppress(RedisUnavailable):
                return set(self._store.commands([("SMEMBERS", self._key(call, calendar))])[0])
        return set()

    def _key(self, call: Call, calendar: str) -> str:
        return self._store.key(
            keys.JUST_BOOKED, self._digest(f"booked {calendar} {call.platform} {call.id}")
        )

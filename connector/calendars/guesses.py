"""Limits how many wrong confirmation codes a call may try."""

from collections.abc import Callable

from connector.calendars.calendar import Event, Refused, Unavailable
from connector.model import Call
from connector.redis import keys
from connector.redis.connection import RedisStore, RedisUnavailable

MOST_WRONG = 3
MOST_WRONG_UNNAMED = 30  # Shared by all requests that have neither a call id nor a number.
CALL_SECONDS = 6 * 3600
NO_CALL_SECONDS = 15 * 60
WRONG = "No booking has that confirmation code."
NO_MORE = "Too many wrong confirmation codes were given. No more can be tried on this call."


class Guesses:
    def __init__(self, store: RedisStore, digest: Callable[[str], str]) -> None:
        self._store = store
        self._digest = digest

    def check(self, call: Call, code: str, find: Callable[[], list[Event]]) -> list[Event]:
        """A code counts as wrong until it proves right, so that tries made at once gain nothing."""
        who = call.id or call.caller
        key = self._store.key(keys.WRONG_CODES, self._digest(f"call {call.platform} {who}"))
        guess, most = self._digest(f"guess {code}"), MOST_WRONG if who else MOST_WRONG_UNNAMED
        seconds = CALL_SECONDS if call.id else NO_CALL_SECONDS
        try:
            is_new, _, tried = self._store.commands(
                [("SADD", key, guess), ("EXPIRE", key, seconds, "NX"), ("SCARD", key)]
            )
        except RedisUnavailable as error:
            raise Unavailable(str(error)) from None
        if tried > most:
            if is_new:
                self._store.send("SREM", key, guess)
            raise Refused(NO_MORE)
        try:
            found = find()
        except Unavailable:
            self._store.send("SREM", key, guess)
            raise
        if not found:
            raise Refused(f"{WRONG} {NO_MORE}" if tried == most else WRONG)
        self._store.send("SREM", key, guess)
        return found

"""One workspace's way to its calendars."""

import hmac
import time
from collections.abc import Callable
from datetime import UTC

from connector.calendars.calendar import BUILT_IN, GOOGLE, Calendar
from connector.calendars.desk import Desk
from connector.calendars.guesses import Guesses
from connector.calendars.holds import Holds
from connector.calendars.providers.base import Provider
from connector.calendars.providers.built_in import BuiltIn
from connector.calendars.providers.google import Google
from connector.calendars.providers.microsoft import Microsoft
from connector.calendars.providers.remote import Api
from connector.connections.requesting import Send
from connector.database.connection import Database
from connector.expressions.clock import current_time
from connector.redis.connection import RedisStore

USUAL_SECONDS = 15


class Calendars:
    def __init__(
        self,
        store: RedisStore,
        database: Database,
        send: Send,
        secret_key: str,
        is_over: Callable[[str], bool],
    ) -> None:
        self._store = store
        self._database = database
        self._send = send
        self._key = secret_key.encode()
        self._is_over = is_over
        self.guesses = Guesses(store, self.digest)

    def desk(self, calendar: Calendar, seconds: float = USUAL_SECONDS) -> Desk:
        """All that is asked of it shares `seconds`."""
        return Desk(
            calendar,
            f"{self._store.workspace}/{calendar.name}",
            self._provider(calendar, time.monotonic() + seconds),
            Holds(self._store, calendar.place, self._is_over),
            self.digest,
            current_time(UTC).replace(microsecond=0),
        )

    def digest(self, text: str) -> str:
        return hmac.digest(self._key, f"calendar {text}".encode(), "sha256")[:16].hex()

    def _provider(self, calendar: Calendar, deadline: float) -> Provider:
        if calendar.provider == BUILT_IN:
            return BuiltIn(self._database, self._store.workspace, calendar.address, deadline)
        api = Api(self._send, calendar.connection or "", deadline)
        remote = Google if calendar.provider == GOOGLE else Microsoft
        return remote(api, calendar.address, calendar.rules.zone)

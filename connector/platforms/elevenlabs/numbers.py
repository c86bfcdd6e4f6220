"""Tells which end of a call is the business, since ElevenLabs' tool calls give no direction."""

import threading
import time
from collections.abc import Callable, Iterable

from connector.logs import log
from connector.platforms.base import PlatformError

RELIST_SECONDS = 60
RETRY_SECONDS = 5


class OwnNumbers:
    """The account's numbers. They are listed again only for a call that has none of them."""

    def __init__(self, list_numbers: Callable[[], Iterable[str | None]]) -> None:
        self._list_numbers = list_numbers
        self._numbers: frozenset[str | None] = frozenset()
        self._next_listing = 0.0
        self._listing = threading.Lock()

    def dialled(self, caller: str, called: str) -> bool:
        """Whether the call is known to go from the business to someone else."""
        if self._numbers.isdisjoint((caller, called)):
            self._refresh()
        return caller in self._numbers and called not in self._numbers

    def _refresh(self) -> None:
        with self._listing:
            if time.monotonic() < self._next_listing:
                return
            try:
                self._numbers = frozenset(self._list_numbers())
                pause = RELIST_SECONDS
            except PlatformError as error:
                log("numbers.unlisted", "warning", platform="elevenlabs", error=str(error))
                pause = RETRY_SECONDS
            self._next_listing = time.monotonic() + pause

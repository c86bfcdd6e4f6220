"""Writes one line of JSON for each event. Callers pass ids and masked text, never raw values."""

import logging
import sys
import time
from collections.abc import Callable
from typing import Any

import msgspec


def log(event: str, level: str = "info", **fields: Any) -> None:
    line = msgspec.json.encode({"time": time.time(), "level": level, "event": event, **fields})
    sys.stderr.write(f"{line.decode()}\n")


class LibraryHandler(logging.Handler):
    """Gives libraries' and tools' own log records the same shape."""

    def __init__(self, hide: Callable[[str], str] = str) -> None:
        super().__init__()
        self._hide = hide

    def emit(self, record: logging.LogRecord) -> None:
        log(record.name, record.levelname.lower(), message=self._hide(self.format(record)))


def capture_library_logs(hide: Callable[[str], str] = str) -> None:
    """`hide` masks each message, with its traceback."""
    handler = LibraryHandler(hide)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], format="%(message)s")
    # A Python tool's urllib3 would quote whole URLs in its warnings, and they can hold secrets.
    logging.getLogger("urllib3").setLevel(logging.ERROR)

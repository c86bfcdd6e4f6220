"""The time that tools go by. A try can set it, for its own thread or greenlet alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime, tzinfo

_set_time: ContextVar[datetime | None] = ContextVar("set_time", default=None)


def current_time(zone: tzinfo = UTC) -> datetime:
    """For whatever a caller is told or offered. Records and timeouts go by the real clock."""
    moment = _set_time.get()
    return datetime.now(zone) if moment is None else moment.astimezone(zone)


@contextmanager
def time_set_to(moment: datetime | None) -> Iterator[None]:
    token = _set_time.set(moment)
    try:
        yield
    finally:
        _set_time.reset(token)

"""Says, shifts and compares ISO dates and times in a tool's time zone."""

import operator
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any

DATE_AND_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d\d:\d\d")


def _read(value: Any, zone: tzinfo) -> date | datetime | time:
    """As the clocks in `zone` show it. A time with no offset is taken to be local already."""
    text = str(value).strip()
    if text[2:3] == ":":
        clock = time.fromisoformat(text)
        if clock.tzinfo is None:
            return clock
        return datetime.combine(datetime.now(zone), clock).astimezone(zone).time()
    if len(text) <= 10:
        return date.fromisoformat(text)
    moment = datetime.fromisoformat(text)
    return moment.astimezone(zone) if moment.tzinfo else moment


def _in_utc(moment: datetime, zone: tzinfo) -> datetime:
    return moment.replace(tzinfo=zone).astimezone(UTC)


def _spoken_time(moment: datetime | time) -> str:
    minutes = f":{moment.minute:02}" if moment.minute else ""
    return f"{moment.hour % 12 or 12}{minutes} {'AM' if moment.hour < 12 else 'PM'}"


def spoken(value: Any, *, zone: tzinfo) -> str:
    moment = _read(value, zone)
    if isinstance(moment, time):
        return _spoken_time(moment)
    day = f"{moment:%A, %B} {moment.day}"
    if moment.year != datetime.now(zone).year:
        day = f"{day}, {moment.year}"
    return f"{day} at {_spoken_time(moment)}" if isinstance(moment, datetime) else day


def utc(value: Any, *, zone: tzinfo) -> str:
    moment = _read(value, zone)
    if not isinstance(moment, datetime):
        raise ValueError
    return _in_utc(moment, zone).isoformat().replace("+00:00", "Z")


def plus_days(value: Any, days: Any, *, zone: tzinfo) -> str:
    """The same time on the wall clock, with the offset that the zone has on the new day."""
    moment = _read(value, zone)
    if isinstance(moment, time):
        raise ValueError
    moment += timedelta(days=operator.index(days))
    if isinstance(moment, datetime) and moment.tzinfo:
        moment = _in_utc(moment, zone).astimezone(zone)  # Moves a time that the clocks skip.
    return moment.isoformat()


def comparable(left: Any, right: Any, zone: tzinfo) -> tuple[Any, Any]:
    """Two instants; or the local day or time of one, beside a day or a time. Else unchanged."""
    if not (isinstance(left, str) and isinstance(right, str)):
        return left, right
    has_instant = DATE_AND_TIME.match(left) or DATE_AND_TIME.match(right)
    if has_instant and DATE_OR_TIME.match(left) and DATE_OR_TIME.match(right):
        with suppress(ValueError, OverflowError):
            first, second = _read(left, zone), _read(right, zone)
            return _like(first, second, zone), _like(second, first, zone)
    return left, right


def _like(moment: date | time, other: date | time, zone: tzinfo) -> date | time:
    if not isinstance(moment, datetime):
        return moment
    if isinstance(other, datetime):
        return _in_utc(moment, zone)
    return moment.time() if isinstance(other, time) else moment.date()

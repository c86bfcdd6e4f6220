"""Calling hours: when a number may be dialled, in every time zone that it could be in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import phonenumbers

from connector.model import RequestError

USUAL_HOURS = "08:00-21:00"
ANY_TIME = ("any", "any time", "anytime", "always", "24/7")
DAY = 24 * 60
LONGEST_TEXT = 40
CLOCK = r"([0-9]{1,2})(?:[:.]([0-5][0-9]))? ?(?:([ap])\.?m\.?)?"
RANGE = re.compile(rf"{CLOCK} ?(?:-|–|—|to) ?{CLOCK}")


@dataclass(frozen=True, slots=True)
class Hours:
    opens: int  # Minutes after midnight.
    minutes: int  # How long they last.

    @property
    def always(self) -> bool:
        return self.minutes == DAY

    def include(self, moment: datetime, zone: ZoneInfo) -> bool:
        local = moment.astimezone(zone)
        return (local.hour * 60 + local.minute - self.opens) % DAY < self.minutes

    def next_opening(self, now: datetime, zones: Sequence[str]) -> datetime | None:
        """`now`, or the first moment that is within hours in every zone. None if there is none."""
        places = [ZoneInfo(zone) for zone in zones]
        moments = {now}
        for place in places:
            midnight = now.astimezone(place).replace(hour=0, minute=0, second=0, microsecond=0)
            for days in range(3):
                moments.add((midnight + timedelta(days, minutes=self.opens)).astimezone(UTC))
        for moment in sorted(moments):
            if moment >= now and all(self.include(moment, place) for place in places):
                return moment
        return None


def read_hours(text: str) -> Hours:
    words = " ".join(text.lower().split())
    if words in ANY_TIME:
        return Hours(0, DAY)
    found = RANGE.fullmatch(words) if len(words) <= LONGEST_TEXT else None
    if not found:
        raise _bad_hours(text, "is not a range of times")
    start, end = found.groups()[:3], found.groups()[3:]
    # Read as they stand, "9-5" and "1-5pm" would ring people in the night.
    if bool(start[2]) != bool(end[2]) or (not end[2] and len(end[0]) == 1):
        raise _bad_hours(text, "could mean morning or evening")
    opens, closes = _minutes(*start), _minutes(*end)
    if opens is None or closes is None:
        raise _bad_hours(text, "holds a time that does not exist")
    if closes - opens == DAY:
        return Hours(0, DAY)
    if (closes - opens) % DAY == 0:
        raise _bad_hours(text, "ends when it starts")
    return Hours(opens % DAY, (closes - opens) % DAY)


def zones_of(number: str, timezone: str | None) -> tuple[str, ...]:
    """The zone that was named, or all that an E.164 number could be in."""
    if timezone:
        try:
            return (ZoneInfo(timezone).key,)
        except (KeyError, ValueError, OSError):
            message = f"`timezone` is {timezone[:80]!r}. Use an IANA name such as America/Chicago."
            raise RequestError(422, "invalid", message) from None
    from phonenumbers import timezone as lookup  # Its tables are slow to load.

    parsed = phonenumbers.parse(number)
    for find in (lookup.time_zones_for_number, lookup.time_zones_for_geographical_number):
        if lookup.UNKNOWN_TIMEZONE not in (zones := find(parsed)):
            return tuple(zones)
    raise RequestError(
        422,
        "invalid",
        f"The time zone of {number} is not known. Give `timezone`, or `calling_hours` as any.",
    )


def _minutes(hour_text: str, minute_text: str | None, half: str | None) -> int | None:
    hour = int(hour_text)
    if half:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if half == "p" else 0)
    minutes = hour * 60 + int(minute_text or 0)
    return minutes if minutes <= DAY else None


def _bad_hours(text: str, why: str) -> RequestError:
    return RequestError(
        422,
        "invalid",
        f"`calling_hours` {text[:LONGEST_TEXT]!r} {why}. "
        f"Write it as {USUAL_HOURS} or 9am-5:30pm, or as any.",
    )

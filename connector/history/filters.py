"""What a list of runs or calls is narrowed by, as a person typed it, and how that is read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from marshmallow import ValidationError

from connector.database.paging import Window
from connector.database.search import WRITTEN_NUMBER, Terms, terms_of
from connector.model import RequestError
from connector.platforms.callers import read_caller
from connector.settings import Settings
from connector.tools.arguments.dates import ISO_DAY, Calendar
from connector.tools.arguments.spans import add_months

LONGEST_TEXT = 200
E164 = re.compile(r"\+[0-9]+")
# In a URL, the plus sign of an offset turns into a space.
LOST_PLUS = re.compile(r"(?<=\d)(T\d\d:\d\d(?::\d\d(?:\.\d+)?)?) (\d\d:?\d\d)$")

PERIOD = re.compile(r"(this|last) (week|month|year)")
STRETCH = re.compile(r"(?:the )?(?:last|past) (?:(\w+) )?(minute|hour|day|week|month|year)s?")


@dataclass(frozen=True, slots=True, kw_only=True)
class Filter:
    search: str | None = None
    since: str | None = None
    until: str | None = None
    status: Sequence[str] = ()
    agent_id: str | None = None
    tool: str | None = None

    @property
    def is_for_a_number(self) -> bool:
        return bool(WRITTEN_NUMBER.fullmatch((self.search or "").strip().lstrip("+( ")))

    def searched_number(self, region: str) -> str | None:
        return _read_phone(self.search or "", region) if self.is_for_a_number else None

    def terms(self, region: str) -> Terms:
        if not self.search:
            return []
        if len(self.search) > LONGEST_TEXT:
            raise _invalid(f"A search takes at most {LONGEST_TEXT} characters.")
        if terms := terms_of(self.search, lambda text: _read_phone(text, region)):
            return terms
        raise _invalid("A search needs a letter or a digit.")

    def window(self, settings: Settings) -> Window:
        """A day alone, or a period such as last week, counts whole, at either end."""
        calendar = Calendar(ZoneInfo(settings.timezone), settings.region, past=True)
        window = Window()
        start = _read_time(calendar, "since", self.since, 0) if self.since else window.start
        end = _read_time(calendar, "until", self.until, 1) if self.until else window.end
        if self.since and self.until and self.since != self.until and start >= end:
            raise _invalid("`since` is later than `until`. Swap them.")
        return Window(start, end)


@dataclass(frozen=True, slots=True, kw_only=True)
class RunFilter(Filter):
    heard: bool | None = None  # False leaves out those that a person has dealt with.
    needs_person: bool = False
    call_id: str | None = None  # The platform's id for a call, or ours.


@dataclass(frozen=True, slots=True, kw_only=True)
class CallFilter(Filter):
    outcome: Sequence[str] = ()
    standing: str | None = None
    platform: str | None = None
    number: str | None = None  # The other party's.
    reference: str | None = None


def _read_phone(text: str, region: str) -> str | None:
    phone = read_caller(text, region)
    return phone if phone and E164.fullmatch(phone) else None


def _read_time(calendar: Calendar, name: str, text: str, days_on: int) -> int:
    """In microseconds since the epoch. `days_on` is 0 for the start of a day, and 1 for its end."""
    now = datetime.now(calendar.zone)
    try:
        if len(text) <= LONGEST_TEXT:
            text = LOST_PLUS.sub(r"\1+\2", text)
            words = " ".join(text.lower().split())
            if period := PERIOD.fullmatch(words):
                day = _period_start(now.date(), period[2], days_on - (period[1] == "last"))
                moment = datetime.combine(day, time(), calendar.zone)
            elif stretch := STRETCH.fullmatch(words):
                return _read_time(calendar, name, f"{stretch[1] or 1} {stretch[2]}s ago", days_on)
            elif ISO_DAY.fullmatch(text) or calendar.states(text, now) == "day":
                day = calendar.day(text, now) + timedelta(days_on)
                moment = datetime.combine(day, time(), calendar.zone)
            else:
                moment = calendar.moment(text, now)
            return round(moment.timestamp() * 1_000_000)
    except (ValidationError, ValueError, OverflowError):
        pass
    raise _invalid(
        f"`{name}` is not a clear date or time: {text[:80]!r}. Write it like {now:%Y-%m-%d}, "
        f"{now:%Y-%m-%d} 14:30, yesterday, last week or 2 hours ago."
    )


def _period_start(today: date, unit: str, periods_on: int) -> date:
    """A week begins on Monday."""
    if unit == "week":
        return today + timedelta(7 * periods_on - today.weekday())
    if unit == "month":
        return add_months(today.replace(day=1), periods_on)
    return date(today.year + periods_on, 1, 1)


def _invalid(message: str) -> RequestError:
    return RequestError(422, "invalid", message)

"""Resolves dates and times in a tool's time zone."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from marshmallow import ValidationError

from connector.tools.arguments.spoken import WEEKDAY, find_day, split_phrase

ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d")
ISO_CLOCK = re.compile(r"\d\d:\d\d(:\d\d(\.\d+)?)?")
DATE_ORDERS = dict.fromkeys(("US", "CA", "PH", "PR", "GU", "VI", "AS", "MP"), "MDY")
DATE_ORDERS |= dict.fromkeys(("CN", "JP", "KR", "TW", "HU", "LT", "MN"), "YMD")
GRACE = timedelta(minutes=1)  # "Now" is not in the past by the time it arrives.


@dataclass(frozen=True, slots=True)
class Calendar:
    """How one parameter reads dates. Each reader returns ISO text."""

    zone: ZoneInfo
    region: str
    future: bool = False

    def read_date(self, text: str, now: datetime) -> str:
        now = now.astimezone(self.zone)
        day = None
        if ISO_DAY.fullmatch(text) or ISO_MOMENT.match(text):
            with suppress(ValueError):
                day = date.fromisoformat(text[:10])
        elif phrase := split_phrase(text):
            found = self._day(phrase.day, now)
            day = self._after(now, found).date() if isinstance(found, timedelta) else found
        if day is None:
            raise _problem("is not a clear date. Ask the caller which day, as YYYY-MM-DD.", now)
        if self.future and day < now.date():
            raise _problem("is in the past. Ask the caller for a later date.", now)
        return day.isoformat()

    def read_time(self, text: str, now: datetime) -> str:
        clock = None
        if ISO_CLOCK.fullmatch(text):
            with suppress(ValueError):
                clock = time.fromisoformat(text)
        elif (phrase := split_phrase(text)) and phrase.clock and phrase.day in ("", "today"):
            clock = phrase.clock
        elif moment := self._moment(text, now.astimezone(self.zone)):
            clock = moment.time()
        if clock is None:
            raise ValidationError("is not a clear time of day. Ask the caller what time, as HH:MM.")
        return clock.isoformat("seconds" if clock.second else "minutes")

    def read_datetime(self, text: str, now: datetime) -> str:
        now = now.astimezone(self.zone)
        moment = self._moment(text, now)
        if moment is None:
            raise _problem("is not a clear date and time. Ask the caller for both.", now)
        if self.future and moment.timestamp() < (now - GRACE).timestamp():
            raise _problem(f"is in the past. Ask for a time after {now:%H:%M} today.", now)
        return moment.isoformat(timespec="seconds")

    def _moment(self, text: str, now: datetime) -> datetime | None:
        try:
            if ISO_MOMENT.match(text):
                with suppress(ValueError):
                    return self._placed(datetime.fromisoformat(text.upper()))
            return self._spoken_moment(text, now)
        except OverflowError:
            return None

    def _spoken_moment(self, text: str, now: datetime) -> datetime | None:
        phrase = split_phrase(text)
        if phrase is None:
            return None
        day = self._day(phrase.day, now) if phrase.day or not phrase.clock else now.date()
        if isinstance(day, timedelta):
            return None if phrase.clock else self._after(now, day)
        if day is None:
            return None
        if phrase.clock is None:
            raise ValidationError("has no time of day. Ask the caller what time.")
        moment = datetime.combine(day, phrase.clock)
        if day == now.date() and moment < now.replace(tzinfo=None) - GRACE:
            # A time that has gone by today means the next one, unless the caller said "today".
            if not phrase.day or (phrase.clock == time(0) and phrase.day == "today"):
                moment += timedelta(days=1)
            elif WEEKDAY.fullmatch(phrase.day):
                moment += timedelta(days=7)
        return self._placed(moment)

    def _day(self, text: str, now: datetime) -> date | timedelta | None:
        if ISO_DAY.fullmatch(text):
            try:
                return date.fromisoformat(text)
            except ValueError:
                return None
        return find_day(text, now.date(), DATE_ORDERS.get(self.region, "DMY"), future=self.future)

    def _after(self, now: datetime, wait: timedelta) -> datetime:
        # In UTC, because a local clock may change during the wait.
        return (now.astimezone(UTC) + wait).astimezone(self.zone).replace(second=0, microsecond=0)

    def _placed(self, moment: datetime) -> datetime:
        if moment.tzinfo:
            return moment.astimezone(self.zone)
        placed = moment.replace(tzinfo=self.zone).astimezone(UTC).astimezone(self.zone)
        if placed.replace(tzinfo=None) != moment:
            raise ValidationError(
                "is a time that does not exist, because the clocks go forward then. "
                "Ask the caller for another."
            )
        return placed


def _problem(message: str, now: datetime) -> ValidationError:
    return ValidationError(f"{message} Today is {now:%A}, {now.date()}.")

"""Which times can be booked, and which to offer. Pure: every moment is an argument, in UTC."""

from bisect import bisect_right
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import Enum
from typing import NamedTuple
from zoneinfo import ZoneInfo

from connector.expressions.hours import Hours

OFFERED = 3
ONE_DAY = timedelta(days=1)


class Span(NamedTuple):
    start: datetime
    end: datetime

    @classmethod
    def of_seconds(cls, start: float, end: float) -> "Span":
        return cls(datetime.fromtimestamp(start, UTC), datetime.fromtimestamp(end, UTC))

    @property
    def seconds(self) -> tuple[int, int]:
        """Since the epoch."""
        return round(self.start.timestamp()), round(self.end.timestamp())

    def widened(self, margin: timedelta) -> "Span":
        return Span(self.start - margin, self.end + margin)


def whole_days(first: date, last: date, zone: ZoneInfo) -> Span:
    start, end = (datetime.combine(day, time(), zone) for day in (first, last + ONE_DAY))
    return Span(start.astimezone(UTC), end.astimezone(UTC))


class Busy:
    """Busy times, merged so that a question about one span is a binary search."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._starts: list[datetime] = []
        self._ends: list[datetime] = []
        for start, end in sorted(span for span in spans if span.start < span.end):
            if self._ends and start <= self._ends[-1]:
                self._ends[-1] = max(self._ends[-1], end)
            else:
                self._starts.append(start)
                self._ends.append(end)

    def overlaps(self, span: Span) -> bool:
        index = bisect_right(self._ends, span.start)
        return index < len(self._starts) and self._starts[index] < span.end


class Obstacle(Enum):
    """Why a time cannot be booked, in words for the agent."""

    TOO_SOON = "That is too soon to book."
    TOO_FAR = "That is further ahead than bookings are taken."
    CLOSED = "The business is closed that day."
    OUTSIDE_HOURS = "An appointment at that time would be outside the opening hours."
    BETWEEN_STARTS = "Appointments do not start at that time."
    TAKEN = "That time is taken."


@dataclass(frozen=True, slots=True)
class Rules:
    zone: ZoneInfo
    hours: Hours
    length: timedelta
    buffer: timedelta  # Kept free between an appointment and anything else.
    step: timedelta  # Appointments start at multiples of this after opening time.
    notice: timedelta
    days_ahead: int
    closed: Container[date]

    def day_of(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def last_day(self, now: datetime) -> date:
        return self.day_of(now) + timedelta(self.days_ahead)

    def is_free(self, span: Span, busy: Busy) -> bool:
        return not busy.overlaps(span.widened(self.buffer))

    def obstacle(self, span: Span, now: datetime) -> Obstacle | None:
        """What speaks against an appointment, whatever else is booked."""
        if span.start < now + self.notice:
            return Obstacle.TOO_SOON
        if (day := self.day_of(span.start)) > self.last_day(now):
            return Obstacle.TOO_FAR
        if not (around := self.openings_around(span)):
            return Obstacle.OUTSIDE_HOURS if self.openings(day) else Obstacle.CLOSED
        if all((span.start - each.start) % self.step for each in around):
            return Obstacle.BETWEEN_STARTS
        return None

    def openings_around(self, span: Span) -> list[Span]:
        openings = self.openings(self.day_of(span.start))
        return [each for each in openings if each.start <= span.start and span.end <= each.end]

    def openings(self, day: date) -> list[Span]:
        """Those that touch the day. Hours that pass midnight belong to the day they begin on."""
        midnight = whole_days(day, day, self.zone).start
        return [
            Span(opens, closes)
            for each in (day - ONE_DAY, day)
            if each not in self.closed
            for opens, closes in self.hours.on(each, self.zone)
            if closes > midnight
        ]

    def free_times(
        self,
        day: date,
        busy: Busy,
        now: datetime,
        after: time | None = None,
        before: time | None = None,
    ) -> list[datetime]:
        """The day's free starts, each as early as the one before it allows, so no time is lost."""
        found: list[datetime] = []
        for start in self._starts(day, now) if day <= self.last_day(now) else ():
            if found and start < found[-1] + self.length + self.buffer:
                continue
            if self.is_free(Span(start, start + self.length), busy):
                local = start.astimezone(self.zone)
                if local.date() == day and _is_between(local.time(), after, before):
                    found.append(start)
        return found

    def has_starts(self, day: date, after: time | None, before: time | None) -> bool:
        """Whether the hours allow any start between those times, whatever is booked or past."""
        earlier = whole_days(day, day, self.zone).start - self.notice - ONE_DAY
        starts = (start.astimezone(self.zone) for start in self._starts(day, earlier))
        return any(at.date() == day and _is_between(at.time(), after, before) for at in starts)

    def nearest(self, times: Sequence[datetime], wanted: datetime) -> list[datetime]:
        """Those closest to its time of day, in order."""

        def minutes(moment: datetime) -> int:
            local = moment.astimezone(self.zone)
            return 60 * local.hour + local.minute

        return sorted(sorted(times, key=lambda at: abs(minutes(at) - minutes(wanted)))[:OFFERED])

    def _starts(self, day: date, now: datetime) -> Iterator[datetime]:
        pace = _rounded_up(self.length + self.buffer, self.step)
        for opens, closes in self.openings(day):
            # Later today, times keep the day's rhythm: 10:30, and not 10:05.
            start = opens + _rounded_up(max(now + self.notice - opens, timedelta()), pace)
            while start + self.length <= closes:
                yield start
                start += self.step


def spread(times: Sequence[datetime], count: int = OFFERED) -> list[datetime]:
    """The first, the last, and others evenly between them."""
    if len(times) <= count or count == 1:
        return list(times[:count])
    return [times[index * (len(times) - 1) // (count - 1)] for index in range(count)]


def _rounded_up(length: timedelta, unit: timedelta) -> timedelta:
    return -(-length // unit) * unit


def _is_between(clock: time, after: time | None, before: time | None) -> bool:
    is_late_enough = after is None or clock >= after
    is_early_enough = before is None or clock < before or clock == after
    if after and before and before < after:  # The range passes midnight.
        return is_late_enough or is_early_enough
    return is_late_enough and is_early_enough

"""Finds times, and books, moves and cancels, in the same way for every provider.

A change holds its time, asks the provider again, and then writes. `run` names the change, and is
the same on every attempt, so that a second attempt finishes the first and does not repeat it.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from itertools import count

from connector.calendars.calendar import CODE_DIGITS, Calendar, Event, Refused, Unavailable
from connector.calendars.holds import Hold, Holds
from connector.calendars.prefetched import Prefetched
from connector.calendars.providers.base import Field, Provider
from connector.calendars.rules import OFFERED, Busy, Obstacle, Span, spread, whole_days

FIRST_DAYS = 7  # Most searches end within these, so later days are read only when they do not.


@dataclass(frozen=True, slots=True)
class Desk:
    """One calendar, for one request. Its methods raise `Refused` and `Unavailable`."""

    calendar: Calendar
    owner: str
    provider: Provider
    holds: Holds
    digest: Callable[[str], str]  # Keyed, in hexadecimal.
    now: datetime
    prefetched: Prefetched | None = None

    def busy_times(self, span: Span) -> list[Span]:
        """All that offers go by. A booking never relies on it: it asks the provider again."""
        snapshot = self.prefetched.get() if self.prefetched else None
        holds: list[Hold] = []
        try:
            holds = list(self.holds.read().values())
        except Unavailable:  # Without Redis, the provider can still tell the times.
            snapshot = None
        if (busy := snapshot.busy_times(span, holds) if snapshot else None) is None:
            busy = [event.span for event in self.provider.events(span) if event.is_busy]
        return [*busy, *(hold.span for hold in holds if hold.blocks)]

    def prefetch(self) -> None:
        if self.prefetched:
            rules = self.calendar.rules
            # A day more, so that it still covers everything just after midnight.
            days = rules.day_of(self.now), rules.last_day(self.now) + timedelta(1)
            self.prefetched.refresh(self._around(*days), self.provider.events)

    def free_days(
        self, first: date, last: date, after: time | None = None, before: time | None = None
    ) -> Iterator[list[datetime]]:
        """The free times of each day that has any."""
        rules = self.calendar.rules
        first, last = max(first, rules.day_of(self.now)), min(last, rules.last_day(self.now))
        days = [first + timedelta(offset) for offset in range((last - first).days + 1)]
        for part in filter(None, (days[:FIRST_DAYS], days[FIRST_DAYS:])):
            busy = Busy(self.busy_times(self._around(part[0], part[-1])))
            found = (rules.free_times(day, busy, self.now, after, before) for day in part)
            yield from filter(None, found)

    def offer(
        self, day: date | None, after: time | None = None, before: time | None = None
    ) -> list[datetime]:
        """Times on that day, or else on the next free one. With no day, the soonest."""
        offered: list[datetime] = []
        for times in self.free_days(day or date.min, date.max, after, before):
            offered += spread(times, OFFERED - len(offered))
            if day or len(offered) == OFFERED:
                break
        return offered

    def events(self, span: Span) -> list[Event]:
        """Bookings, blocks and the provider's other busy times, in order."""
        found = (each for each in self.provider.events(span) if each.id or each.is_busy)
        return _in_order(each for each in found if Busy([each.span]).overlaps(span))

    def find(self, field: Field, value: str) -> list[Event]:
        """What was made through this calendar and is not over, in order."""
        return _in_order(
            each
            for each in self.provider.find(field, value, self.now)
            if (each.owner, getattr(each, field)) == (self.owner, value)
            and each.span.end > self.now
        )

    def begun_by(self, run: str) -> str | None:
        """The id of the booking that an earlier attempt at this run may have written."""
        hold = self.holds.read().get(run)
        return hold.booking if hold else None

    def book(self, run: str, wanted: Event, *, any_time: bool = False) -> Event:
        """With `any_time`, only another event stands in its way."""
        event = replace(wanted, id=self._id_for(run), owner=self.owner)
        with self._claiming(run, event, event.span, any_time=any_time) as written:
            if written:
                return written
            event = replace(event, code=self._unused_code(event.id))
            self.provider.add(event)
        return event

    def move(self, run: str, event: Event, start: datetime) -> Event:
        span = Span(start, start + (event.span.end - event.span.start))
        with self._claiming(run, event, span, any_time=False) as written:
            if not written:
                self.provider.move(event, span)
        return replace(event, span=span)

    def cancel(self, run: str, event: Event) -> None:
        self.holds.read()  # This frees the booking from a change that has been settled.
        no_time = Span(event.span.start, event.span.start)
        with self.holds.holding(run, event.id, no_time, timedelta()):
            self.provider.remove(event)

    def block(self, run: str, span: Span, reason: str) -> Event:
        """Bookings that are already in that time stay."""
        event = Event(span, self._id_for(run), self.owner, name=reason, is_block=True)
        self.provider.add(event)
        return event

    @contextlib.contextmanager
    def _claiming(
        self, run: str, event: Event, span: Span, *, any_time: bool
    ) -> Iterator[Event | None]:
        """Holds a span that is free. Gives the event if an earlier attempt has put it there."""
        rules = self.calendar.rules
        is_checked = self.begun_by(run) or any_time
        try:
            if not is_checked and (obstacle := rules.obstacle(span, self.now)):
                raise Refused(obstacle.value)
            with self.holds.holding(run, event.id, span, rules.buffer):
                near = self.provider.events(span.widened(rules.buffer))
                written = next((e for e in near if (e.id, e.span) == (event.id, span)), None)
                others = Busy(each.span for each in near if each.is_busy and each.id != event.id)
                if not (written or rules.is_free(span, others)):
                    if self.prefetched:  # It may lack that event, and others.
                        self.prefetched.forget()
                    raise Refused(Obstacle.TAKEN.value)
                yield written
        except Refused as refusal:
            day = rules.day_of(span.start)
            first = day if day <= rules.last_day(self.now) else date.min
            with contextlib.suppress(Unavailable):
                times = next(self.free_days(first, date.max), [])
                refusal.instead = rules.nearest(times, span.start)
            raise

    def _around(self, first: date, last: date) -> Span:
        """All the time that could touch an appointment on those days."""
        rules = self.calendar.rules
        return whole_days(first, last, rules.zone).widened(rules.length + rules.buffer)

    def _id_for(self, run: str) -> str:
        return self.digest(f"booking {self.owner} {run}")

    def _unused_code(self, booking: str) -> str:
        lowest = 10 ** (CODE_DIGITS - 1)  # A leading zero would be lost in a JSON number.
        numbers = (int(self.digest(f"code {booking} {attempt}"), 16) for attempt in count())
        codes = (str(lowest + number % (9 * lowest)) for number in numbers)
        return next(
            code
            for code in codes
            if (self.prefetched and self.prefetched.lacks_code(code))
            or all(each.id == booking for each in self.find("code", code))
        )


def _in_order(events: Iterator[Event]) -> list[Event]:
    return sorted(events, key=lambda event: event.span)

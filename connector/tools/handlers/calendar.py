"""The handler of a calendar's five tools: who may see and change what, and what is said."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any

from connector.calendars.calendar import (
    CALENDAR,
    CODE_DIGITS,
    Calendar,
    Event,
    Refused,
    Unavailable,
)
from connector.calendars.rules import Busy, Obstacle, Span
from connector.expressions.times import spoken
from connector.model import Kind, Outcome, RunStatus
from connector.tools.handlers import outcomes
from connector.tools.tool import Invocation

if TYPE_CHECKING:
    from connector.calendars.service import Calendars

DETAILS = ("name", "phone", "email", "notes")
MOST_NAMED = 5  # Of a caller's bookings, in a refusal.
NEEDS_CODE = "This needs the booking's confirmation code. Ask the caller for it."
TRY_CODE = "If they have a confirmation code, try again with it."
NOT_UNDER_NUMBER = (
    f"There is no such booking under the number that the caller is ringing from. {TRY_CODE}"
)
NOT_AT_THAT_TIME = "The booking with that code is not at that time, but on {when}."
NONE_AT_THAT_TIME = "No booking of the caller's was found at that time. Found: {when}."
THEIR_OWN = (
    "No new booking was made, because the caller already has one on {when}, which stands. "
    "Offer another time only if they want a further appointment."
)
NOT_THOSE_HOURS = "Appointments at that time of day are outside the opening hours."
FULL = "Nothing is free then."
NEXT_DAY = "These times are on the next day that has any."


@dataclass(frozen=True, slots=True)
class CalendarHandler:
    calendar: Calendar
    does: str  # The end of the tool's name, which is a method of `Visit`.
    reads: frozenset[str] = frozenset()
    style: str = CALENDAR

    @property
    def system(self) -> str:
        """Its actions put only this calendar's cached lookups out of date."""
        return f"{CALENDAR} {self.calendar.place}"

    def perform(self, invocation: Invocation) -> Outcome:
        if invocation.calendars is None:
            detail = "Calendars cannot be used here."
            return Outcome(RunStatus.FAILED, error=outcomes.BROKEN, detail=detail)
        visit = Visit(self.calendar, invocation.calendars, invocation)
        work: Callable[[], Any] = getattr(visit, self.does)
        try:
            if invocation.tool.kind is Kind.ACTION:
                visit.begun = visit.desk.begun_by(invocation.run_id)
            data = work()
        except Refused as refusal:
            # A write comes after its hold, so an attempt that was lost without one wrote nothing.
            lost_the_race = str(refusal) == Obstacle.TAKEN.value and not visit.begun
            return replace(visit.refused(refusal), conclusive=lost_the_race)
        except Unavailable as error:
            return Outcome(
                RunStatus.UNKNOWN if error.unsure else RunStatus.FAILED,
                error=outcomes.UNCONFIRMED if error.unsure else outcomes.DOWN,
                detail=str(error),
                http_status=error.http_status,
                transient=error.transient,
                retry_after=error.retry_after,
            )
        return Outcome(
            RunStatus.SUCCEEDED, data, remembered=outcomes.remembered(invocation.tool, data)
        )


class Visit:
    """One attempt at one of the tools."""

    def __init__(self, calendar: Calendar, calendars: "Calendars", invocation: Invocation) -> None:
        self.desk = calendars.desk(
            calendar, invocation.timeout, call_id=calendars.live_id(invocation.call)
        )
        self.begun: str | None = None  # The booking that an earlier attempt may have written.
        self._calendar = calendar
        self._rules = calendar.rules
        self._guesses = calendars.guesses
        self._just_booked = calendars.just_booked
        self._given = invocation.arguments
        self._call = invocation.call
        self._run = invocation.run_id

    def find_slots(self) -> dict[str, Any]:
        given, rules = self._given, self._rules
        day = date.fromisoformat(given["day"]) if given.get("day") else None
        after, before = (
            time.fromisoformat(given[name]) if given.get(name) else None
            for name in ("after", "before")
        )
        last = rules.last_day(self.desk.now)
        limit = f"Bookings are taken up to {spoken(last, zone=rules.zone)}."
        if day and day > last:
            return {"times": [], "note": f"{Obstacle.TOO_FAR.value} {limit}"}
        if not (times := self.desk.offer(day, after, before)):
            first = day or rules.day_of(self.desk.now)
            days = (first + timedelta(offset) for offset in range((last - first).days + 1))
            if not any(rules.has_starts(each, after, before) for each in days) and (
                times := self.desk.offer(day)
            ):
                return {"note": f"{NOT_THOSE_HOURS} These are free.", **self._offered(times)}
            return {"times": [], "note": f"{FULL} Nor is any later day. {limit}"}
        if day and rules.day_of(times[0]) != day:
            why = FULL
            if not rules.openings(day):
                why = Obstacle.CLOSED.value
            elif not rules.has_starts(day, after, before):
                why = "That time is outside that day's opening hours."
            return {"note": f"{why} {NEXT_DAY}", **self._offered(times)}
        return self._offered(times)

    def book(self) -> dict[str, Any]:
        start = self._moment("start")
        details: dict[str, Any] = {key: self._given.get(key) or "" for key in DETAILS}
        event = self.desk.book(self._run, Event(Span(start, start + self._rules.length), **details))
        self._just_booked.add(self._call, self._calendar.name, event.id)
        return {"booked": True, **self._when(event.span), "name": event.name, "code": event.code}

    def my_bookings(self) -> dict[str, Any]:
        events = self._callers_bookings()
        if self._given.get("code"):
            return {"bookings": [{**self._when(each.span), "name": each.name} for each in events]}
        # A number can be forged, so it reveals nothing but times.
        found = [self._when(each.span) for each in events]
        return {"bookings": found} if found else {"bookings": [], "note": NOT_UNDER_NUMBER}

    def move(self) -> dict[str, Any]:
        begun = self.desk.find("id", self.begun) if self.begun else []
        event = begun[0] if begun else self._named_booking()
        moved = self.desk.move(self._run, event, self._moment("new_start"))
        return {"moved": True, **self._when(moved.span), "was": self._local(self._moment("start"))}

    def cancel(self) -> dict[str, Any]:
        for event in self.desk.find("id", self.begun) if self.begun else [self._named_booking()]:
            self.desk.cancel(self._run, event)
        start = self._local(self._moment("start"))
        return {"cancelled": True, "start": start, "spoken": spoken(start, zone=self._rules.zone)}

    def refused(self, refusal: Refused) -> Outcome:
        words, data = str(refusal), self._offered(refusal.instead) if refusal.instead else None
        if "new_start" in self._given:
            words += " Nothing was moved."
        elif words == Obstacle.TAKEN.value and (own := self._own_booking_in_the_way()):
            words = THEIR_OWN.format(when=self._when(own.span)["spoken"])
        if data:
            words += f" These times are free: {data['spoken']} ({', '.join(data['times'])})."
        # As an API would answer, so that it is not taken for a tool that has stopped working.
        return Outcome(RunStatus.FAILED, data, error=words, http_status=409, declined=True)

    def _callers_bookings(self) -> list[Event]:
        if self._given.get("code"):
            code = re.sub(r"\D", "", self._given["code"])[: CODE_DIGITS + 1]
            return self._guesses.check(self._call, code, lambda: self.desk.find("code", code))
        if not self._number:
            raise Refused(NEEDS_CODE)
        return self._known_bookings()

    @property
    def _number(self) -> str | None:
        """The caller's, if that is enough to reach their bookings."""
        return None if self._calendar.require_code else self._call.caller

    def _known_bookings(self) -> list[Event]:
        """Those that need no code: under the caller's number, or made on this call."""
        events = self.desk.find("phone", self._number) if self._number else []
        made = self._just_booked.ids(self._call, self._calendar.name)
        for booking in made - {each.id for each in events}:
            events += self.desk.find("id", booking)
        return sorted(events, key=lambda each: each.span)

    def _own_booking_in_the_way(self) -> Event | None:
        """An agent may book again to mend a name, and must not hear that the time is lost."""
        start = self._moment("start")
        wanted = Span(start, start + self._rules.length)
        with suppress(Unavailable):
            for event in self._known_bookings():
                if not self._rules.is_free(wanted, Busy([event.span])):
                    return event
        return None

    def _named_booking(self) -> Event:
        events = self._callers_bookings() if self._given.get("code") else self._known_bookings()
        for event in events:
            if event.span.start == self._moment("start"):
                return event
        if self._given.get("code"):
            raise Refused(NOT_AT_THAT_TIME.format(when=self._when(events[0].span)["spoken"]))
        if not self._number:
            raise Refused(NEEDS_CODE)
        if events:
            when = "; ".join(self._when(each.span)["spoken"] for each in events[:MOST_NAMED])
            raise Refused(f"{NONE_AT_THAT_TIME.format(when=when)} {TRY_CODE}")
        raise Refused(NOT_UNDER_NUMBER)

    def _moment(self, name: str) -> datetime:
        return datetime.fromisoformat(self._given[name]).astimezone(UTC)

    def _local(self, moment: datetime) -> str:
        return moment.astimezone(self._rules.zone).isoformat()

    def _when(self, span: Span) -> dict[str, str]:
        start, end = map(self._local, span)
        return {"start": start, "end": end, "spoken": spoken(start, zone=self._rules.zone)}

    def _offered(self, times: Sequence[datetime]) -> dict[str, Any]:
        local = list(map(self._local, times))
        return {"times": local, "spoken": spoken(local, zone=self._rules.zone)}

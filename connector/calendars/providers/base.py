"""What every provider does."""

from datetime import datetime
from typing import Literal, Protocol

from connector.calendars.calendar import Event
from connector.calendars.rules import Span

Field = Literal["id", "phone", "code"]
GONE = "That booking has been cancelled in the meantime."


class Provider(Protocol):
    """Each method raises `Unavailable`, and a write may raise `Refused`."""

    def events(self, span: Span) -> list[Event]:
        """At least those that touch the span, with repeats written out and none cancelled."""

    def find(self, field: Field, value: str, since: datetime) -> list[Event]:
        """Those of ours that have this value and end after `since`, and perhaps others."""

    def add(self, event: Event) -> None:
        """Adding the same id again makes no second event."""

    def move(self, event: Event, span: Span) -> None:
        """In one write, so that a failure keeps the old time."""

    def remove(self, event: Event) -> None:
        """One that is gone already is no error."""

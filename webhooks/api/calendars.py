"""Routes for calendars and their bookings. Callers book through a calendar's tools."""

from typing import Any

from marshmallow import Schema, fields

from connector.admin import calendars
from connector.admin.calendars import Booking, ListedCalendar, current_calendar, shown
from connector.admin.listing import page_of
from connector.calendars.calendar import Calendar, Event
from connector.database.paging import Page
from connector.schema_fields import ALWAYS
from connector.tools.definition.fields import Text
from webhooks.api import inputs, schemas
from webhooks.api.routing import Routes, repeat_key
from webhooks.context import current_host

ONE = "/calendars/<calendar>"
TIME = {"description": "Such as 2027-03-09T14:30, in the calendar's zone unless it has an offset."}
DAY_OR_TIME = {"description": "A time, a day, `today` or `tomorrow`. A day counts whole."}

routes = Routes("Calendars", "Staff may book outside a calendar's hours, but never over anything.")


class BookingFilter(inputs.Paging):
    since = Text(metadata=DAY_OR_TIME)
    until = Text(metadata=DAY_OR_TIME)
    day = Text(metadata={"description": "In place of `since` and `until`: one whole day."})
    phone = Text()


class DayFilter(inputs.Input):
    day = Text(load_default="today", metadata={"description": "A date, `today` or `tomorrow`."})


class NewBooking(inputs.Creating):
    start = Text(required=True, metadata=TIME)
    name = Text(required=True)
    phone = Text()
    email = Text()
    notes = Text()


class NewBlock(inputs.Creating):
    start = Text(required=True, metadata=DAY_OR_TIME)
    end = Text(metadata={"description": "Like `start`. By default, the end of that day."})
    reason = Text()
    weeks = fields.Integer(metadata={"description": "Blocks the same time in this many weeks."})


class FreeTime(Schema):
    start = fields.DateTime(**ALWAYS)


@routes.serve("GET /calendars", schemas.page(ListedCalendar), takes=inputs.Paging)
def list_calendars(limit: int, cursor: str = "") -> Page[Calendar]:
    """List calendars by name"""
    later = (each for each in calendars.current_calendars(current_host()) if each.name > cursor)
    return page_of(later, lambda each: each.name, limit)


@routes.serve(f"GET {ONE}/free-times", schemas.page(FreeTime), takes=DayFilter)
def list_free_times(calendar: str, day: str) -> Page[Any]:
    """List the times that callers would be offered on one day, in one page"""
    found = current_calendar(host := current_host(), calendar)
    with calendars.desk_of(host, found) as desk:
        wanted = calendars.read_day(desk, day)
        times = next(desk.free_days(wanted, wanted), [])
    return Page([{"start": each.astimezone(found.rules.zone)} for each in times], None)


@routes.serve(f"GET {ONE}/bookings", schemas.page(Booking), takes=BookingFilter)
def list_bookings(calendar: str, limit: int, cursor: str = "", **filters: str) -> Page[Any]:
    """List bookings and blocked times, earliest first: by default, those of the next 30 days"""
    found = current_calendar(host := current_host(), calendar)
    events = sorted(calendars.bookings_in(host, found, **filters), key=_position)
    later = (each for each in events if _position(each) > cursor)
    return page_of(later, _position, limit).map(lambda event: shown(found, event))


@routes.serve(f"POST {ONE}/bookings", Booking, status=201, takes=NewBooking, idempotent=True)
def add_booking(calendar: str, idempotency_key: str | None = None, **wanted: str) -> object:
    """Book a time that is free"""
    found = current_calendar(host := current_host(), calendar)
    return shown(found, calendars.add_booking(host, found, repeat_key(idempotency_key), **wanted))


@routes.serve(f"POST {ONE}/blocks", Booking, status=201, takes=NewBlock, idempotent=True)
def block_time(calendar: str, idempotency_key: str | None = None, **wanted: Any) -> object:
    """Keep a time of a built-in calendar from being booked. Gives the first block"""
    found = current_calendar(host := current_host(), calendar)
    return shown(found, calendars.block_time(host, found, repeat_key(idempotency_key), **wanted)[0])


@routes.serve(f"DELETE {ONE}/bookings/<booking_id>", None, status=204)
def cancel_booking(calendar: str, booking_id: str) -> None:
    """Cancel a booking, or remove a block"""
    host = current_host()
    calendars.cancel_booking(host, current_calendar(host, calendar), booking_id)


def _position(event: Event) -> str:
    return f"{event.span.start:%Y%m%d%H%M%S}{event.id}"

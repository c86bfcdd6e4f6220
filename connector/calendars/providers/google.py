"""Google Calendar. Events are listed, since `freeBusy` cannot leave out a booking that moves."""

import html
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal
from urllib.parse import quote
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct

from connector.calendars.calendar import Event, Refused, Unavailable
from connector.calendars.providers import remote
from connector.calendars.providers.base import GONE, Field
from connector.calendars.rules import ONE_DAY, Span, whole_days

PREFIX = "voice_connector_"
PAGE_SIZE = 2500
FIELDS = (
    "kind,nextPageToken,"
    "items(id,status,transparency,start,end,attendees(self,responseStatus),extendedProperties)"
)
MISSING = (404, 410)


class Moment(Struct, rename={"day": "date", "instant": "dateTime"}):
    day: date | None = None
    instant: Annotated[datetime, Meta(tz=True)] | None = None


class Attendee(Struct, rename={"is_self": "self", "response": "responseStatus"}):
    is_self: bool = False
    response: str = ""


class Item(Struct, rename="camel"):
    id: str
    status: str = "confirmed"
    transparency: str = "opaque"
    start: Moment | None = None
    end: Moment | None = None
    attendees: list[Attendee] = []
    extended_properties: dict[str, dict[str, str]] = {}


class Page(Struct, rename="camel"):
    kind: Literal["calendar#events"]
    items: list[Item] = []
    next_page_token: str | None = None


class Google:
    def __init__(self, api: remote.Api, address: str, zone: ZoneInfo) -> None:
        self._api = api
        self._path = f"/calendars/{quote(address, safe='')}/events"
        self._zone = zone

    def events(self, span: Span) -> list[Event]:
        # Google places an all-day event in the calendar's own zone, which may not be ours.
        start, end = span.widened(ONE_DAY)
        return self._list(timeMin=start.isoformat(), timeMax=end.isoformat())

    def find(self, field: Field, value: str, since: datetime) -> list[Event]:
        wanted = f"{PREFIX}{field}={value}"
        return self._list(timeMin=since.isoformat(), privateExtendedProperty=wanted)

    def add(self, event: Event) -> None:
        marks = {PREFIX + name: value for name, value in remote.marks_of(event).items()}
        body = {
            "id": event.id,
            "summary": event.title,
            "description": html.escape(event.description, quote=False),  # It is shown as HTML.
            "extendedProperties": {"private": marks},
            **self._times(event.span),
        }
        response = self._api.request("POST", self._path, body=body, expected=(409,))
        if response.status == 409:  # An earlier attempt made it, and it may be deleted since.
            try:
                response = self._api.request("GET", f"{self._path}/{event.id}")
            except Unavailable as error:
                raise Unavailable(str(error), unsure=True, transient=True) from None
        if remote.decoded(response, Item, writes=True).status == "cancelled":
            raise Refused(GONE)

    def move(self, event: Event, span: Span) -> None:
        path, body = self._path_of(event), self._times(span)
        response = self._api.request("PATCH", path, body=body, expected=MISSING)
        if not response.ok or remote.decoded(response, Item, writes=True).status == "cancelled":
            raise Refused(GONE)

    def remove(self, event: Event) -> None:
        self._api.request("DELETE", self._path_of(event), expected=MISSING)

    def _path_of(self, event: Event) -> str:
        return f"{self._path}/{quote(event.reference, safe='')}"

    def _times(self, span: Span) -> dict[str, Any]:
        return {
            name: {"dateTime": moment.isoformat(), "timeZone": self._zone.key}
            for name, moment in span._asdict().items()
        }

    def _list(self, **filters: str) -> list[Event]:
        query = {**filters, "singleEvents": "true", "maxResults": PAGE_SIZE, "fields": FIELDS}
        found: list[Event] = []
        for _ in range(remote.MOST_PAGES):
            page = remote.decoded(self._api.request("GET", self._path, query=query), Page)
            found += [self._event(item) for item in page.items if item.status != "cancelled"]
            if not page.next_page_token:  # A page can be empty, and yet not be the last.
                return found
            query["pageToken"] = page.next_page_token
        raise Unavailable(remote.TOO_MANY)

    def _event(self, item: Item) -> Event:
        private = item.extended_properties.get("private", {}).items()
        marks = {key.removeprefix(PREFIX): text for key, text in private if key.startswith(PREFIX)}
        declined = any(each.is_self and each.response == "declined" for each in item.attendees)
        is_busy = item.transparency != "transparent" and not declined
        span = Span(self._instant(item.start), self._instant(item.end))
        return remote.marked_event(span, marks, item.id, is_busy=is_busy)

    def _instant(self, moment: Moment | None) -> datetime:
        if moment and moment.instant:
            return moment.instant.astimezone(UTC)
        if moment and moment.day:
            return whole_days(moment.day, moment.day, self._zone).start
        raise Unavailable("Google sent an event without its times.")

"""A Microsoft 365 mailbox's calendar, through Graph."""

from datetime import UTC, datetime, time
from typing import Annotated, Any, Literal
from urllib.parse import quote
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Meta, Struct

from connector.calendars.calendar import Event, Refused, Unavailable
from connector.calendars.providers import remote
from connector.calendars.providers.base import GONE, Field
from connector.calendars.rules import ONE_DAY, Span

# The extended property that holds our marks, as JSON. Bookings are found by it, so it must stay.
PROPERTY = "String {7d1c5f0e-3b8a-4c62-9e47-a5d20f6b81c3} Name VoiceConnector"
LISTING = {
    "$select": "id,start,end,isAllDay,isCancelled,showAs",
    "$expand": f"singleValueExtendedProperties($filter=id eq '{PROPERTY}')",
    "$top": "500",
}
IN_UTC = {"Prefer": 'outlook.timezone="UTC"'}
FREE = ("free", "workingElsewhere")


class Moment(Struct, rename="camel"):
    date_time: Annotated[datetime, Meta(tz=False)]
    time_zone: Literal["UTC"]


class Property(Struct):
    value: str


class Created(Struct):
    id: str


class Item(Created, rename="camel"):
    start: Moment
    end: Moment
    is_all_day: bool | None = None
    is_cancelled: bool | None = None
    show_as: str | None = None
    single_value_extended_properties: list[Property] | None = None


class Page(Struct, rename={"next_link": "@odata.nextLink"}):
    value: list[Item]
    next_link: str | None = None


class Microsoft:
    def __init__(self, api: remote.Api, address: str, zone: ZoneInfo) -> None:
        self._api = api
        self._path = f"/users/{quote(address, safe='@')}"
        self._zone = zone

    def events(self, span: Span) -> list[Event]:
        start, end = span.widened(ONE_DAY)  # An all-day event has no zone of its own.
        window = {"startDateTime": start.isoformat(), "endDateTime": end.isoformat()}
        return self._list(f"{self._path}/calendar/calendarView", window)

    def find(self, field: Field, value: str, since: datetime) -> list[Event]:
        text = value.removeprefix("+").replace("'", "''")
        test = f"ep/id eq '{PROPERTY}' and contains(ep/value, '{text}')"
        wanted = {"$filter": f"singleValueExtendedProperties/Any(ep: {test})"}
        return self._list(f"{self._path}/events", wanted)

    def add(self, event: Event) -> None:
        marks = msgspec.json.encode(remote.marks_of(event)).decode()
        body = {
            "transactionId": event.id,  # With the same one again, Graph makes no second event.
            "subject": event.title,
            "body": {"contentType": "text", "content": event.description},
            "showAs": "busy",
            "singleValueExtendedProperties": [{"id": PROPERTY, "value": marks}],
            **_times(event.span),
        }
        response = self._api.request("POST", f"{self._path}/events", body=body, expected=(400,))
        if response.ok:
            remote.decoded(response, Created, writes=True)
        elif "ErrorDuplicateTransactionId" in response.text:
            # Only a listing can tell whether the earlier attempt's event still stands.
            message = "Microsoft has had this booking before, and does not list it."
            raise Unavailable(message, unsure=True, transient=True)
        else:
            raise remote.failure(response, writes=True)

    def move(self, event: Event, span: Span) -> None:
        path = self._path_of(event)
        response = self._api.request("PATCH", path, body=_times(span), expected=(404,))
        if not response.ok:
            raise Refused(GONE)
        remote.decoded(response, Created, writes=True)

    def remove(self, event: Event) -> None:
        self._api.request("DELETE", self._path_of(event), expected=(404,))

    def _path_of(self, event: Event) -> str:
        return f"{self._path}/events/{quote(event.reference, safe='')}"

    def _list(self, path: str, filters: dict[str, str]) -> list[Event]:
        query: dict[str, str] | None = filters | LISTING
        found: list[Event] = []
        for _ in range(remote.MOST_PAGES):
            page = remote.decoded(self._api.request("GET", path, query=query, headers=IN_UTC), Page)
            found += [self._event(item) for item in page.value if not item.is_cancelled]
            if not page.next_link:
                return found
            path, query = page.next_link, None
        raise Unavailable(remote.TOO_MANY)

    def _event(self, item: Item) -> Event:
        start, end = item.start.date_time, item.end.date_time
        # Midnight to midnight, labelled UTC, stands for those days wherever the business is.
        zone = self._zone if item.is_all_day and start.time() == end.time() == time() else UTC
        span = Span(*(each.replace(tzinfo=zone).astimezone(UTC) for each in (start, end)))
        marks: dict[str, str] = {}
        for each in item.single_value_extended_properties or ():
            try:
                marks = msgspec.json.decode(each.value, type=dict[str, str])
            except msgspec.DecodeError:
                continue  # It is then an event like any other, and still takes its time.
        return remote.marked_event(span, marks, item.id, is_busy=item.show_as not in FREE)


def _times(span: Span) -> dict[str, Any]:
    return {
        name: {"dateTime": f"{moment:%Y-%m-%dT%H:%M:%S}", "timeZone": "UTC"}
        for name, moment in span._asdict().items()
    }

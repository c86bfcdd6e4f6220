"""Google Calendar's events, checked both ways against its discovery document."""

import re
import uuid
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from tests.calendars.contracts import check_google, google_method, masked, read_mask
from tests.calendars.provider import PAGE, Provider
from tests.support.upstream import Respond

ZONE = ZoneInfo("Pacific/Auckland")  # The calendar's own, which is not the business's.


def refusal(status, reason):
    return Respond({"error": {"code": status, "errors": [{"reason": reason}]}}, status)


def instant(moment):
    if "date" in moment:
        return datetime.combine(date.fromisoformat(moment["date"]), time(), ZONE)
    return datetime.fromisoformat(moment["dateTime"])


def instances(event):
    """Of a weekly event, or the event itself."""
    if "recurrence" not in event:
        return [event]
    single = {key: value for key, value in event.items() if key != "recurrence"}
    zone = ZoneInfo(event["start"]["timeZone"])

    def later(end, week):
        return {
            "dateTime": (instant(event[end]).astimezone(zone) + timedelta(7 * week)).isoformat()
        }

    return [
        single
        | {"id": f"{event['id']}_{week}", "recurringEventId": event["id"]}
        | {end: later(end, week) for end in ("start", "end")}
        for week in range(int(event["recurrence"][0].partition("COUNT=")[2]))
    ]


class Google(Provider):
    base = "/calendar/v3"
    throttled = refusal(403, "rateLimitExceeded")

    def put(self, address, start, end, *, all_day=False, weeks=1, state="busy"):
        """An event that staff made in Google."""
        event = {"id": uuid.uuid4().hex, "summary": "Private matter", "status": "confirmed"}
        for name, at in (("start", start), ("end", end)):
            timed = {"dateTime": at.isoformat(), "timeZone": str(at.tzinfo)}
            event[name] = {"date": str(at.date())} if all_day else timed
        if weeks > 1:
            event["recurrence"] = [f"RRULE:FREQ=WEEKLY;COUNT={weeks}"]
        self.events[address][event["id"]] = (
            event
            | {
                "busy": {},
                "tentative": {"status": "tentative"},
                "free": {"transparency": "transparent"},
                "cancelled": {"status": "cancelled"},
                "declined": {"attendees": [{"self": True, "responseStatus": "declined"}]},
            }[state]
        )

    def bookings(self, address):
        return [
            (instant(event["start"]), instant(event["end"]), event["summary"])
            for event in list(self.events[address].values())
            if "extendedProperties" in event and event["status"] != "cancelled"
        ]

    def answer(self, request, events):
        method = google_method(request, self.base)
        action = getattr(self, method["id"].rpartition(".")[2])
        reply = action(request, events, events.get(request.path.rpartition("/")[2]))
        if isinstance(reply, Respond):
            return reply
        check_google(method["response"], reply)
        mask = read_mask(request.query["fields"][0]) if "fields" in request.query else None
        return Respond(masked(method["response"], reply, mask))

    def list(self, request, events, _):
        query = {name: value for name, [value] in request.query.items()}
        found = [*events.values()]
        if query.get("singleEvents") == "true":
            found = [each for event in found for each in instances(event)]
        found = [each for each in found if each["status"] != "cancelled"]
        if "timeMin" in query:
            found = [
                e for e in found if instant(e["end"]) > datetime.fromisoformat(query["timeMin"])
            ]
        if "timeMax" in query:
            latest = datetime.fromisoformat(query["timeMax"])
            found = [each for each in found if instant(each["start"]) < latest]
        if "privateExtendedProperty" in query:
            wanted = tuple(query["privateExtendedProperty"].split("=", 1))
            found = [
                each
                for each in found
                if wanted in each.get("extendedProperties", {}).get("private", {}).items()
            ]
        # The first page of a long list is empty, as the document says that it may be.
        first = int(query.get("pageToken", -PAGE if len(found) > PAGE else 0))
        page = {"kind": "calendar#events", "items": found[max(first, 0) : first + PAGE]}
        return page | ({"nextPageToken": str(first + PAGE)} if first + PAGE < len(found) else {})

    def insert(self, request, events, _):
        event = {"status": "confirmed", **request.json}
        assert re.fullmatch("[a-v0-9]{5,1024}", event["id"])
        assert all(len(name) <= 44 for name in event["extendedProperties"]["private"])
        if event["id"] in events:
            return refusal(409, "duplicate")
        events[event["id"]] = event
        return event

    def get(self, request, events, event):
        return event or refusal(404, "notFound")

    def patch(self, request, events, event):
        if event is None:
            return refusal(404, "notFound")
        event.update(request.json)
        return event

    def delete(self, request, events, event):
        if event is None or event["status"] == "cancelled":
            return refusal(410, "deleted") if event else refusal(404, "notFound")
        event["status"] = "cancelled"
        return Respond(status=204)

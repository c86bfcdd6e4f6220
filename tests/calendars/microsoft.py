"""Microsoft Graph's events, checked both ways against its type definitions."""

import re
import uuid
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote, urlencode

from tests.calendars.contracts import check_graph, graph_fields
from tests.calendars.provider import PAGE, Provider
from tests.support.upstream import Respond

PROPERTIES = "singleValueExtendedProperties"
PROPERTY_ID = r"(String \{[0-9a-f-]{36}\} Name \w+)"
EXPAND = re.compile(rf"{PROPERTIES}\(\$filter=id eq '{PROPERTY_ID}'\)")
FILTER = re.compile(
    rf"{PROPERTIES}/Any\(ep: ep/id eq '{PROPERTY_ID}' and contains\(ep/value, '((?:[^']|'')+)'\)\)"
)
OPTIONS = {"$select", "$expand", "$filter", "$top", "$skip", "startDateTime", "endDateTime"}


def refusal(status, code, **headers):
    return Respond({"error": {"code": code, "message": code}}, status, headers)


def moment(at):
    return {"dateTime": f"{at:%Y-%m-%dT%H:%M:%S}.0000000", "timeZone": "UTC"}


def instant(given):
    assert given["timeZone"] == "UTC"
    return datetime.fromisoformat(given["dateTime"]).replace(tzinfo=UTC)


def new_id():
    return f"AAMk{uuid.uuid4().hex}/+="


class Microsoft(Provider):
    base = "/v1.0"
    throttled = refusal(429, "ApplicationThrottled", **{"Retry-After": "0"})

    def put(self, address, start, end, *, all_day=False, weeks=1, state="busy"):
        """An event that staff made in Outlook. Only a calendar view lists a series' occurrences."""
        for week in range(weeks):
            event = {"id": new_id(), "subject": "Private matter", "isAllDay": all_day}
            for name, at in (("start", start), ("end", end)):
                at += timedelta(weeks=week)
                event[name] = moment(at if all_day else at.astimezone(UTC))
            event |= {
                "type": "occurrence" if weeks > 1 else "singleInstance",
                "showAs": {"cancelled": "busy", "declined": "free"}.get(state, state),
                "isCancelled": state == "cancelled",
            }
            self.events[address][event["id"]] = event

    def bookings(self, address):
        return [
            (instant(event["start"]), instant(event["end"]), event["subject"])
            for event in list(self.events[address].values())
            if PROPERTIES in event
        ]

    def answer(self, request, events):
        rest = request.path.split("/", 4)[4]
        given = check_graph("Event", request.json) if request.body else {}
        body = given | {
            end: moment(instant(given[end])) for end in ("start", "end") if end in given
        }
        match request.method, rest.split("/"):
            case "GET", ["calendar", "calendarView"] | ["events"]:
                return Respond(self._list(request, [*events.values()], is_view=rest != "events"))
            case "POST", ["events"]:
                return self._create(events, body)
            case "PATCH" | "DELETE", ["events", event_id] if unquote(event_id) not in events:
                return refusal(404, "ErrorItemNotFound")
            case "PATCH", ["events", event_id]:
                events[unquote(event_id)].update(body)
                return Respond(self._shown(events[unquote(event_id)]))
            case "DELETE", ["events", event_id]:
                del events[unquote(event_id)]
                return Respond(status=204)
        raise AssertionError("Graph has no such request.")

    def _create(self, events, body):
        for event in events.values():
            if event.get("transactionId") == body["transactionId"]:
                is_same = body.items() <= event.items()
                repeat = Respond(self._shown(event), 201)
                return repeat if is_same else refusal(400, "ErrorDuplicateTransactionId")
        assert all(re.fullmatch(PROPERTY_ID, each["id"]) for each in body[PROPERTIES])
        event = {"id": new_id(), "isAllDay": False, "isCancelled": False, **body}
        events[event["id"]] = event
        return Respond(self._shown(event), 201)

    def _list(self, request, found, *, is_view):
        query = {name: value for name, [value] in request.query.items()}
        assert query.keys() <= OPTIONS
        assert 1 <= int(query.get("$top", 10)) <= 1000
        if is_view:
            since, until = (datetime.fromisoformat(query[f"{e}DateTime"]) for e in ("start", "end"))
            found = [e for e in found if instant(e["end"]) > since and instant(e["start"]) < until]
        else:
            found = [each for each in found if each.get("type") != "occurrence"]
        if "$filter" in query:
            name, text = FILTER.fullmatch(query["$filter"]).groups()
            found = [
                event
                for event in found
                for each in event.get(PROPERTIES, ())
                if each["id"] == name and text.replace("''", "'").lower() in each["value"].lower()
            ]
        first = int(query.get("$skip", 0))
        page = {"value": [self._shown(each, query) for each in found[first : first + PAGE]]}
        if first + PAGE < len(found):
            rest = urlencode(query | {"$skip": first + PAGE})
            page["@odata.nextLink"] = f"{self.url}{request.path}?{rest}"
        return page

    def _shown(self, event, query=None):
        query = query or {}
        names = query["$select"].split(",") if "$select" in query else event.keys() - {PROPERTIES}
        assert set(names) <= graph_fields("Event").keys()
        shown = {name: event[name] for name in names if name in event}
        if "$expand" in query:
            wanted = EXPAND.fullmatch(query["$expand"])[1]
            if own := [each for each in event.get(PROPERTIES, ()) if each["id"] == wanted]:
                shown[PROPERTIES] = own
        return check_graph("Event", shown)

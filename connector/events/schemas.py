"""An event, as it is delivered and as the API lists it."""

from typing import Any

from marshmallow import Schema, fields

from connector.events import event
from connector.events.subscriptions import EVENT_TYPES
from connector.schema_fields import ALWAYS, Time, word


class Event(Schema):
    id = fields.String(attribute="event.id", **ALWAYS)
    type = word(EVENT_TYPES, attribute="event.type", **ALWAYS)
    timestamp = Time(attribute="event.time", **ALWAYS)
    data = fields.Dict(metadata={"description": "The run or the call."}, **ALWAYS)


_dump = Event().dump


def dump_event(happened: event.Event, data: dict[str, Any]) -> Any:
    return _dump({"event": happened, "data": data})

"""An event, as it is delivered and as the API lists it."""

from typing import Any

from marshmallow import Schema, fields

from connector.events import event
from connector.events.alerts import Cause
from connector.events.event import EVENT_TYPES
from connector.schema_fields import ALWAYS, OR_NULL, Time, word


class Event(Schema):
    id = fields.String(attribute="event.id", **ALWAYS)
    type = word(EVENT_TYPES, attribute="event.type", **ALWAYS)
    timestamp = Time(attribute="event.time", **ALWAYS)
    data = fields.Dict(metadata={"description": "The run, the call or the alert."}, **ALWAYS)


class Alert(Schema):
    id = fields.String(**ALWAYS)
    tool = fields.String(**OR_NULL)
    name = fields.String(**ALWAYS)
    cause = word(Cause, **ALWAYS)
    message = fields.String(**ALWAYS)
    since = fields.String(**ALWAYS)
    run = fields.String(**OR_NULL)


dump_alert = Alert().dump
_dump = Event().dump


def dump_event(happened: event.Event, data: dict[str, Any]) -> Any:
    return _dump({"event": happened, "data": data})

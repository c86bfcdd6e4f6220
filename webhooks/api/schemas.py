"""What replies hold. Each is dumped through its schema, which also makes the OpenAPI document."""

from typing import Any

from marshmallow import Schema, fields

from connector.events import deliveries, event
from connector.platforms.base import Ability
from connector.schema_fields import ALWAYS, OR_NULL, Shape, Time, word


def page(item: type[Schema]) -> type[Schema]:
    members: dict[str, Any] = {
        "data": fields.List(fields.Nested(item), attribute="items", **ALWAYS),
        "next_cursor": fields.String(**OR_NULL),
    }
    return Schema.from_dict(members, name=f"{item.__name__}Page")


class Cause(Schema):
    code = fields.String(**ALWAYS)
    message = fields.String(**ALWAYS)
    by_field = fields.Dict(values=fields.List(fields.String()), data_key="fields")


class Refusal(Schema):
    error = fields.Nested(Cause, **ALWAYS)


class Platform(Schema):
    name = fields.String(**ALWAYS)
    title = fields.String(**ALWAYS)
    abilities = fields.List(word(Ability), **ALWAYS)


class Deployment(Schema):
    name = fields.String(**ALWAYS)
    version = fields.String(**ALWAYS)
    workspace = fields.String(**ALWAYS)
    url = fields.String(**ALWAYS)
    platforms = fields.List(fields.Nested(Platform), **ALWAYS)


class ZapRequest(Schema):
    run_id = fields.String(**ALWAYS)
    call_id = fields.String(**OR_NULL)
    caller = fields.String(**OR_NULL)
    tool = fields.String(**ALWAYS)
    arguments = fields.Dict(**ALWAYS)
    callback_url = fields.String(**ALWAYS)


class Callback(Schema):
    id = fields.String(**ALWAYS)
    secret = fields.String(**ALWAYS)


class Subscription(Schema):
    id = fields.String(attribute="subscription.id", **ALWAYS)
    host = fields.String(attribute="subscription.host", **ALWAYS)
    events = fields.List(fields.String(), attribute="subscription.events", **ALWAYS)
    tool = fields.String(attribute="subscription.tool", **OR_NULL)
    rate = fields.Float(attribute="subscription.rate", **ALWAYS)
    backlog = fields.Integer(**ALWAYS)
    created_at = Time(attribute="subscription.created", **ALWAYS)


class CreatedSubscription(Subscription):
    secret = fields.String(attribute="subscription.secret", **ALWAYS)


class Attempt(Schema):
    at = Time(attribute="time", **ALWAYS)
    milliseconds = fields.Integer(**ALWAYS)
    http_status = fields.Integer(**OR_NULL)
    error = fields.String(**OR_NULL)


class Delivery(Shape):
    id = fields.String(**ALWAYS)
    event_id = fields.String(attribute="event", **ALWAYS)
    type = fields.String(**ALWAYS)
    status = fields.String(**ALWAYS)
    attempts = fields.List(fields.Nested(Attempt), **ALWAYS)

    def get_type(self, delivery: deliveries.Delivery) -> str:
        return event.Event.from_id(delivery.event).type


class Redelivered(Schema):
    count = fields.Integer(**ALWAYS)


class Agent(Schema):
    platform = fields.String(**ALWAYS)
    id = fields.String(**ALWAYS)
    name = fields.String(**ALWAYS)


class Erasure(Schema):
    number = fields.String(metadata={"description": "As it was read, in E.164."}, **ALWAYS)

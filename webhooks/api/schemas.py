"""What replies hold, for the OpenAPI document. Tests check real replies against it."""

from collections.abc import Iterable
from typing import Any

from marshmallow import Schema, fields, validate

from connector.calls.record import CallStatus
from connector.events.subscriptions import EVENT_TYPES
from connector.model import Kind, RunStatus
from connector.platforms.base import Ability
from connector.platforms.calling import CallOutcome, Direction
from connector.tools.tool import Origin

ALWAYS: dict[str, Any] = {"required": True}
OR_NULL: dict[str, Any] = {"required": True, "allow_none": True}


def word(values: Iterable[str], **options: Any) -> fields.String:
    return fields.String(validate=validate.OneOf([str(value) for value in values]), **options)


def page(item: type[Schema]) -> type[Schema]:
    members: dict[str, Any] = {
        "data": fields.List(fields.Nested(item), **ALWAYS),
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
    url = fields.String(**ALWAYS)
    platforms = fields.List(fields.Nested(Platform), **ALWAYS)


class ListedParameter(Schema):
    name = fields.String(**ALWAYS)
    type = fields.String(**ALWAYS)
    description = fields.String(**ALWAYS)
    required = fields.Boolean(**ALWAYS)
    choices = fields.List(fields.Raw(), **OR_NULL)
    default = fields.Raw(**OR_NULL)
    items = fields.Nested(lambda: ListedParameter(), **OR_NULL)
    properties = fields.List(fields.Nested(lambda: ListedParameter()), **OR_NULL)
    sensitive = fields.Boolean(**ALWAYS)


class ListedTool(Schema):
    name = fields.String(**ALWAYS)
    description = fields.String(**ALWAYS)
    kind = word(Kind, **ALWAYS)
    style = fields.String(**ALWAYS)
    origin = word(Origin, **ALWAYS)
    editable = fields.Boolean(**ALWAYS)
    background = fields.Boolean(**ALWAYS)
    answered_by_app = fields.Boolean(**ALWAYS)
    parameters = fields.List(fields.Nested(ListedParameter), **ALWAYS)
    json_schema = fields.Dict(**ALWAYS)
    warnings = fields.List(fields.String(), **ALWAYS)
    definition = fields.Dict(**OR_NULL)


class ZapRequest(Schema):
    run_id = fields.String(**ALWAYS)
    call_id = fields.String(**OR_NULL)
    caller = fields.String(**OR_NULL)
    tool = fields.String(**ALWAYS)
    arguments = fields.Dict(**ALWAYS)
    callback_url = fields.String(**ALWAYS)


class Run(Schema):
    id = fields.String(**ALWAYS)
    tool = fields.String(**ALWAYS)
    status = word(RunStatus, **ALWAYS)
    arguments = fields.Dict(**ALWAYS)
    result = fields.Raw(**OR_NULL)
    error = fields.String(**OR_NULL)
    detail = fields.String(**OR_NULL)
    warnings = fields.List(fields.String(), **ALWAYS)
    heard = fields.Boolean(**OR_NULL)
    attempts = fields.Integer(**ALWAYS)
    platform = fields.String(**ALWAYS)
    call_id = fields.String(**OR_NULL)
    call = fields.String(**OR_NULL)
    caller = fields.String(**OR_NULL)
    replaced_by = fields.String(**OR_NULL)
    created_at = fields.DateTime(**ALWAYS)
    finished_at = fields.DateTime(**OR_NULL)


class Callback(Schema):
    id = fields.String(**ALWAYS)
    secret = fields.String(**ALWAYS)


class Subscription(Schema):
    id = fields.String(**ALWAYS)
    host = fields.String(**ALWAYS)
    events = fields.List(fields.String(), **ALWAYS)
    tool = fields.String(**OR_NULL)
    rate = fields.Float(**ALWAYS)
    backlog = fields.Integer(**ALWAYS)
    created_at = fields.DateTime(**ALWAYS)


class CreatedSubscription(Subscription):
    secret = fields.String(**ALWAYS)


class Attempt(Schema):
    at = fields.DateTime(**ALWAYS)
    milliseconds = fields.Integer(**ALWAYS)
    http_status = fields.Integer(**OR_NULL)
    error = fields.String(**OR_NULL)


class Delivery(Schema):
    id = fields.String(**ALWAYS)
    event_id = fields.String(**ALWAYS)
    type = fields.String(**ALWAYS)
    status = fields.String(**ALWAYS)
    attempts = fields.List(fields.Nested(Attempt), **ALWAYS)


class Redelivered(Schema):
    count = fields.Integer(**ALWAYS)


class Event(Schema):
    id = fields.String(**ALWAYS)
    type = word(EVENT_TYPES, **ALWAYS)
    timestamp = fields.DateTime(**ALWAYS)
    data = fields.Dict(metadata={"description": "The run or the call."}, **ALWAYS)


class Agent(Schema):
    platform = fields.String(**ALWAYS)
    id = fields.String(**ALWAYS)
    name = fields.String(**ALWAYS)


class Call(Schema):
    id = fields.String(**ALWAYS)
    platform = fields.String(**ALWAYS)
    platform_call_id = fields.String(**OR_NULL)
    agent_id = fields.String(**OR_NULL)
    reference = fields.String(**OR_NULL)
    status = word(CallStatus, **ALWAYS)
    direction = word(Direction, **OR_NULL)
    from_ = fields.String(data_key="from", **OR_NULL)
    to = fields.String(**OR_NULL)
    created_at = fields.DateTime(**ALWAYS)
    scheduled_for = fields.DateTime(**OR_NULL)
    started_at = fields.DateTime(**OR_NULL)
    ended_at = fields.DateTime(**OR_NULL)
    duration_seconds = fields.Float(**OR_NULL)
    outcome = word(CallOutcome, **OR_NULL)
    end_reason = fields.String(**OR_NULL)
    summary = fields.String(**OR_NULL)
    transcript = fields.String(**OR_NULL)
    recording_url = fields.String(**OR_NULL)
    extracted = fields.Dict(**ALWAYS)
    variables = fields.Dict(**ALWAYS)
    runs = fields.List(fields.String(), **ALWAYS)
    warnings = fields.List(fields.String(), **ALWAYS)

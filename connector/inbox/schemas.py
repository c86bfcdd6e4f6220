"""The inbox as the API, its download and the commands show it."""

from typing import Any

from marshmallow import Schema, fields

from connector.host import Host
from connector.inbox.registry import KINDS, counts
from connector.schema_fields import ALWAYS, OR_NULL, Time


class InboxKind(Schema):
    kind = fields.String(**ALWAYS)
    title = fields.String(**ALWAYS)
    count = fields.Integer(**ALWAYS)
    actions = fields.List(fields.String(), **ALWAYS)


class InboxItem(Schema):
    id = fields.String(**ALWAYS)
    title = fields.String(**ALWAYS)
    caller = fields.String(**OR_NULL)
    time = Time(**OR_NULL)
    cause = fields.String(**ALWAYS)
    standing = fields.String(**OR_NULL)
    arguments = fields.Dict(**ALWAYS)
    detail = fields.String(**OR_NULL)
    warning = fields.String(**OR_NULL)


class LeftOut(Schema):
    id = fields.String(**ALWAYS)
    code = fields.String(**ALWAYS)
    reason = fields.String(**ALWAYS)


class BulkAction(Schema):
    id = fields.String(**ALWAYS)
    kind = fields.String(attribute="order.kind", **ALWAYS)
    action = fields.String(attribute="order.action", **ALWAYS)
    finished = fields.Boolean(attribute="is_finished", **ALWAYS)
    summary = fields.String(**ALWAYS)
    done = fields.Integer(**ALWAYS)
    ended = fields.Dict(values=fields.Integer(), **ALWAYS)
    left_out_count = fields.Integer(**ALWAYS)
    left_out = fields.List(fields.Nested(LeftOut), **ALWAYS)
    stopped = fields.String(**OR_NULL)


def listed_kinds(host: Host) -> list[dict[str, Any]]:
    found = counts(host)
    return [
        {
            "kind": kind.name,
            "title": kind.title,
            "count": found.get(kind, 0),
            "actions": [action.name for action in kind.actions],
        }
        for kind in KINDS
    ]

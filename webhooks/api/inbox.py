"""Routes for what needs a person, and for bulk actions on it."""

from typing import Any

from marshmallow import ValidationError, validates_schema

from connector.database.paging import Page
from connector.history.changes import wait_for_archiver
from connector.inbox import bulk
from connector.inbox import schemas as shown
from connector.inbox.kind import Item
from connector.inbox.registry import KINDS, kind_named
from connector.tools.definition.fields import Flag, OneOf, Text
from webhooks.api import inputs, schemas
from webhooks.api.routing import Routes, repeat_key
from webhooks.context import current_host

routes = Routes("Inbox", "What needs a person.")

KIND_NAMES = [kind.name for kind in KINDS]


class InboxPaging(inputs.Paging):
    kind = OneOf(KIND_NAMES)
    kind.required = True


class NewBulkAction(inputs.Creating):
    kind = OneOf(KIND_NAMES)
    kind.required = True
    action = Text(required=True, metadata={"description": "One of the kind's `actions`."})
    ids = inputs.Words(Text())
    everything = Flag()
    note = Text(metadata={"description": "The result or the error of a run that is settled."})

    @validates_schema
    def _has_one_choice(self, data: dict[str, Any], **_: Any) -> None:
        """A list of ids that came out empty must never mean every item."""
        if bool(data.get("ids")) == bool(data.get("everything")):
            raise ValidationError("Give either `ids`, or `everything: true`.")


@routes.serve("GET /inbox", schemas.page(shown.InboxKind))
def get_inbox() -> Page[Any]:
    """Count the items of each kind, up to 1,000"""
    host = current_host()
    wait_for_archiver(host.store)
    return Page(shown.listed_kinds(host), None)


@routes.serve("GET /inbox/items", schemas.page(shown.InboxItem), takes=InboxPaging)
def list_inbox_items(kind: str, limit: int, cursor: str | None = None) -> Page[Item]:
    """List the items of one kind"""
    host = current_host()
    wait_for_archiver(host.store)
    return kind_named(kind).source.page(host, cursor, limit)


@routes.serve(
    "POST /inbox/actions", shown.BulkAction, status=202, takes=NewBulkAction, idempotent=True
)
def start_bulk_action(kind: str, action: str, **given: Any) -> bulk.Bulk:
    """Do one action to some items of a kind, or to all that are there now"""
    ids, key = given.get("ids") or None, repeat_key(given.get("idempotency_key"))
    return bulk.start(current_host(), kind, action, ids, note=given.get("note"), key=key)


@routes.serve("GET /inbox/actions/<bulk_id>", shown.BulkAction)
def get_bulk_action(bulk_id: str) -> bulk.Bulk:
    """See how far a bulk action is, and what it left out"""
    return bulk.require(current_host(), bulk_id)

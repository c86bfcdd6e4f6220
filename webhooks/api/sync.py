"""The route that tells which synced tools are out of date. The API key cannot start a sync."""

from marshmallow import fields

from connector.schema_fields import ALWAYS, Shape
from connector.sync.status import Synced, synced_tools
from webhooks.api.routing import Routes
from webhooks.context import current_host

routes = Routes("Sync", "The tools that were synced to voice platforms.")


class SyncedTool(Shape):
    platform = fields.String(**ALWAYS)
    agent_id = fields.String(allow_none=True, **ALWAYS)
    tool = fields.String(**ALWAYS)
    reasons = fields.List(fields.String(), **ALWAYS)


class SyncedTools(Shape):
    tools = fields.List(fields.Nested(SyncedTool), **ALWAYS)


@routes.serve("GET /synced-tools", SyncedTools)
def list_synced_tools() -> dict[str, list[Synced]]:
    """List the synced tools, each with the reasons why it is out of date"""
    return {"tools": synced_tools(current_host())}

"""What a workspace has used in a month."""

from collections.abc import Iterator

from marshmallow import Schema, fields

from connector.admin.usage import MonthUsage, Usage, usage_as_csv, usage_of
from webhooks.api.routing import Routes
from webhooks.context import current_host

routes = Routes("Usage", "Calls, minutes, runs and the platforms' cost, to bill from.")


class UsageQuery(Schema):
    month = fields.String(metadata={"description": "Such as 2027-01. This month if left out."})


@routes.serve("GET /usage", MonthUsage, takes=UsageQuery)
def get_usage(month: str | None = None) -> Usage:
    """Total a month, in the workspace's time zone"""
    return usage_of(current_host(), month)


@routes.serve_csv("usage", UsageQuery)
def download_usage(month: str | None = None) -> Iterator[bytes]:
    """Download a month's usage as CSV"""
    return usage_as_csv([usage_of(current_host(), month)], in_detail=True)

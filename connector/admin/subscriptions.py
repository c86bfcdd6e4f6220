"""Subscribing to events and to a tool's calls."""

from collections.abc import Sequence
from typing import NamedTuple

from connector.admin.tools import answered_by_app, current_tool
from connector.events.subscriptions import DEFAULT_RATE, TOOL_CALLED, Subscription
from connector.host import Host
from connector.model import RequestError


def subscribe(
    host: Host,
    url: str,
    events: Sequence[str],
    tool: str | None = None,
    rate: float = DEFAULT_RATE,
    idempotency_key: str | None = None,
) -> Subscription:
    # A misspelt tool would otherwise make a subscription that never fires.
    found = current_tool(host, tool) if tool else None
    if TOOL_CALLED in events and found and not answered_by_app(found):
        raise RequestError(
            422,
            "not_a_zap",
            f"The tool {found.name} does its own work. A subscriber can answer only a tool that "
            "is defined with `zap: {}`.",
        )
    return host.subscriptions.create(url, events, tool, rate=rate, idempotency_key=idempotency_key)


class Backlogged(NamedTuple):
    subscription: Subscription
    backlog: int


def with_backlogs(host: Host, subscriptions: Sequence[Subscription]) -> list[Backlogged]:
    backlogs = host.deliveries.backlog([subscription.id for subscription in subscriptions])
    return [Backlogged(*pair) for pair in zip(subscriptions, backlogs, strict=True)]

"""Routes for subscriptions, their deliveries, and the log of events."""

from operator import attrgetter
from typing import Any

from connector.admin import listing, subscriptions
from connector.admin.subscriptions import Backlogged
from connector.database.paging import Page
from connector.events.deliveries import Delivery
from connector.events.schemas import Event
from webhooks.api import inputs, schemas
from webhooks.api.routing import Routes, repeat_key
from webhooks.context import current_host

ONE = "/subscriptions/<subscription_id>"

routes = Routes("Events", "Events are signed per Standard Webhooks, and retried for a day.")


@routes.serve(
    "POST /subscriptions",
    schemas.CreatedSubscription,
    status=201,
    takes=inputs.NewSubscription,
    idempotent=True,
)
def subscribe(idempotency_key: str | None = None, **wanted: Any) -> Backlogged:
    """Subscribe a URL to events, or with `tool.called` make it the Zap that answers a tool"""
    host = current_host()
    created = subscriptions.subscribe(host, idempotency_key=repeat_key(idempotency_key), **wanted)
    return subscriptions.with_backlogs(host, [created])[0]


@routes.serve("GET /subscriptions", schemas.page(schemas.Subscription), takes=inputs.Paging)
def list_subscriptions(limit: int, cursor: str = "~") -> Page[Backlogged]:
    """List subscriptions, newest first"""
    host = current_host()
    older = (each for each in host.subscriptions.all() if each.id < cursor)
    page = listing.page_of(older, attrgetter("id"), limit)
    return Page(subscriptions.with_backlogs(host, page.items), page.next_cursor)


@routes.serve(f"DELETE {ONE}", None, status=204)
def unsubscribe(subscription_id: str) -> None:
    """End a subscription, and drop what it has not been sent"""
    store = current_host().subscriptions
    store.delete(store.require(subscription_id).id)


@routes.serve(f"GET {ONE}/deliveries", schemas.page(schemas.Delivery), takes=inputs.DeliveryFilter)
def list_deliveries(
    subscription_id: str, limit: int, cursor: str | None = None, status: str | None = None
) -> Page[Delivery]:
    """List a subscription's deliveries, newest first"""
    host = current_host()
    subscription = host.subscriptions.require(subscription_id)
    return host.deliveries.page(subscription.id, cursor, limit, status)


@routes.serve(f"POST {ONE}/redeliver", schemas.Redelivered, status=202)
def redeliver_dead(subscription_id: str) -> dict[str, Any]:
    """Send again every delivery of this subscription that was given up"""
    host = current_host()
    count = host.deliveries.redeliver_dead(host.subscriptions.require(subscription_id).id)
    return {"count": count}


@routes.serve("POST /deliveries/<delivery_id>/redeliver", schemas.Redelivered, status=202)
def redeliver(delivery_id: str) -> dict[str, Any]:
    """Send one delivery again, under the same event id"""
    current_host().deliveries.redeliver(delivery_id)
    return {"count": 1}


@routes.serve("GET /events", schemas.page(Event), takes=inputs.EventFilter)
def list_events(**filters: Any) -> Page[Any]:
    """List events, newest first, each with its run or call as that stood then"""
    return current_host().events.page(**filters)

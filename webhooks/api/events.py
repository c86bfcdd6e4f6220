"""Routes for subscriptions, their deliveries, and the log of events."""

from operator import attrgetter
from typing import Any

from flask import Response

from connector.admin import listing, subscriptions
from connector.database.paging import Page
from connector.events.deliveries import Delivery
from webhooks.api import inputs, schemas
from webhooks.api.routing import Routes, listed, repeat_key
from webhooks.context import current_host, json_response

ONE = "/subscriptions/<subscription_id>"

routes = Routes("Events", "Events are signed per Standard Webhooks, and retried for a day.")


@routes.serve(
    "POST /subscriptions",
    schemas.CreatedSubscription,
    status=201,
    takes=inputs.NewSubscription,
    idempotent=True,
)
def subscribe(idempotency_key: str | None = None, **wanted: Any) -> Response:
    """Subscribe a URL to events, or with `tool.called` make it the Zap that answers a tool"""
    host = current_host()
    created = subscriptions.subscribe(host, idempotency_key=repeat_key(idempotency_key), **wanted)
    [shown] = subscriptions.describe_all(host, [created])
    return json_response(shown | {"secret": created.secret}, 201)


@routes.serve("GET /subscriptions", schemas.page(schemas.Subscription), takes=inputs.Paging)
def list_subscriptions(limit: int, cursor: str = "~") -> Response:
    """List subscriptions, newest first"""
    host = current_host()
    older = (each for each in host.subscriptions.all() if each.id < cursor)
    page = listing.page_of(older, attrgetter("id"), limit)
    return listed(Page(subscriptions.describe_all(host, page.items), page.next_cursor))


@routes.serve(f"DELETE {ONE}", None, status=204)
def unsubscribe(subscription_id: str) -> Response:
    """End a subscription, and drop what it has not been sent"""
    store = current_host().subscriptions
    store.delete(store.require(subscription_id).id)
    return Response(status=204)


@routes.serve(f"GET {ONE}/deliveries", schemas.page(schemas.Delivery), takes=inputs.DeliveryFilter)
def list_deliveries(
    subscription_id: str, limit: int, cursor: str | None = None, status: str | None = None
) -> Response:
    """List a subscription's deliveries, newest first"""
    host = current_host()
    subscription = host.subscriptions.require(subscription_id)
    page = host.deliveries.page(subscription.id, cursor, limit, status)
    return listed(page, Delivery.public)


@routes.serve(f"POST {ONE}/redeliver", schemas.Redelivered, status=202)
def redeliver_dead(subscription_id: str) -> Response:
    """Send again every delivery of this subscription that was given up"""
    host = current_host()
    count = host.deliveries.redeliver_dead(host.subscriptions.require(subscription_id).id)
    return json_response({"count": count}, 202)


@routes.serve("POST /deliveries/<delivery_id>/redeliver", schemas.Redelivered, status=202)
def redeliver(delivery_id: str) -> Response:
    """Send one delivery again, under the same event id"""
    current_host().deliveries.redeliver(delivery_id)
    return json_response({"count": 1}, 202)


@routes.serve("GET /events", schemas.page(schemas.Event), takes=inputs.EventFilter)
def list_events(**filters: Any) -> Response:
    """List events, newest first, each with its run or call as that stood then"""
    return listed(current_host().events.page(**filters))

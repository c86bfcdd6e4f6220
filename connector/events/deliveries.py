"""Sends one event to one receiver, signed, and decides when to try again."""

import random
import time
from collections.abc import Callable
from typing import Any

import msgspec

from connector.events.event import Event
from connector.events.subscriptions import Subscriptions, Target
from connector.logs import log
from connector.model import RequestError, iso_time
from connector.outbound.client import Client, OutboundError
from connector.outbound.signing import signed_headers
from connector.redis import keys
from connector.redis.connection import RedisStore
from connector.redis.paging import Page, newest

MINUTE = 60
HOUR = 60 * MINUTE
RETRY_DELAYS = (1, 2, 5, 10, 30, MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR)
RETRY_FOR = 26 * HOUR
TIMEOUT = 15
GONE = 410

# From an event and its subject's stored record to the record's public form.
Present = Callable[[Event, str], dict[str, Any]]


class Attempt(msgspec.Struct, frozen=True, omit_defaults=True):
    time: int
    milliseconds: int
    http_status: int | None = None
    error: str | None = None


class Delivery(msgspec.Struct, frozen=True):
    id: str
    event: str
    group: str  # The subscription's id, or "callbacks".
    status: str  # pending, sending, delivered or dead
    since: int
    tries: int
    attempts: tuple[Attempt, ...] = ()
    callback: str | None = None

    def public(self) -> dict[str, Any]:
        attempts = [
            {
                "at": iso_time(attempt.time),
                "milliseconds": attempt.milliseconds,
                "http_status": attempt.http_status,
                "error": attempt.error,
            }
            for attempt in self.attempts
        ]
        return {
            "id": self.id,
            "event_id": self.event,
            "type": Event.from_id(self.event).type,
            "status": self.status,
            "attempts": attempts,
        }


def retry_delay(tries: int, age: float, retry_after: float | None) -> float | None:
    """Seconds until the next attempt, or None when it is time to give up."""
    if age >= RETRY_FOR and tries >= len(RETRY_DELAYS):
        return None
    delay = RETRY_DELAYS[min(tries, len(RETRY_DELAYS) - 1)] * random.uniform(1, 1.2)
    return max(delay, min(retry_after or 0, HOUR))


class Deliveries:
    def __init__(
        self, store: RedisStore, client: Client, subscriptions: Subscriptions, present: Present
    ) -> None:
        self._store = store
        self._client = client
        self._subscriptions = subscriptions
        self._present = present

    def send(self, delivery_id: str) -> None:
        delivery = self.get(delivery_id)
        if delivery is None or delivery.status != "sending":
            return
        if delivery.callback:
            target: Target | None = msgspec.json.decode(delivery.callback, type=Target)
        else:
            target = self._subscriptions.get(delivery.group)
        record = self._store.command("HGET", keys.PAYLOAD + delivery.event, "record")
        if target is None or record is None:
            return

        started = time.time()
        status = error = retry_after = None
        try:
            body = self._body(target, Event.from_id(delivery.event), record)
            headers = signed_headers(target.secret, delivery.event, body)
            headers["Content-Type"] = "application/json"
            reply = self._client.send(
                "POST", target.url, headers=headers, body=body, timeout=TIMEOUT
            )
            status, retry_after = reply.status, reply.retry_after
        except Exception as failure:  # Whatever went wrong, the lane must get its place back.
            error = str(failure) if isinstance(failure, OutboundError) else type(failure).__name__

        ok = status is not None and 200 <= status < 300
        attempt = Attempt(
            round(started * 1000), round((time.time() - started) * 1000), status, error
        )
        report = {"id": delivery.id, "tries": delivery.tries, "ok": ok, "attempt": attempt}
        report["retry_for_ms"] = RETRY_FOR * 1000
        delay = retry_delay(delivery.tries, started - delivery.since / 1000, retry_after)
        if not ok and delay is not None and status != GONE:
            report["retry_ms"] = round(delay * 1000)
        self._store.insist("delivered", report)
        log("delivery.attempted", event_id=delivery.event, to=target.id, status=status, error=error)
        if status == GONE and self._subscriptions.delete(target.id):
            log("subscription.gone", subscription_id=target.id)

    def redeliver(self, delivery_id: str) -> None:
        if not self._store.script("redeliver", {"id": delivery_id}):
            raise RequestError(404, "not_found", f"There is no delivery {delivery_id[:200]!r}.")

    def redeliver_dead(self, group: str) -> int:
        """Send again all that was given up for a subscription, or for "callbacks"."""
        dead = self._store.command("ZINTER", 2, keys.DELIVERIES + "dead", keys.DELIVERIES + group)
        return sum(self._store.script("redeliver", {"id": delivery_id}) for delivery_id in dead)

    def get(self, delivery_id: str) -> Delivery | None:
        raw = self._store.command("GET", keys.DELIVERY + delivery_id)
        return msgspec.json.decode(raw, type=Delivery) if raw else None

    def page(self, group: str, cursor: str | None = None, limit: int = 50) -> Page[Delivery]:
        """`group` is a subscription's id, "callbacks" or "dead"."""
        ids = newest(self._store, [keys.DELIVERIES + group], cursor, limit)
        stored = self._store.commands([("GET", keys.DELIVERY + found) for found in ids.items])
        found = [msgspec.json.decode(raw, type=Delivery) for raw in stored if raw]
        return Page(found, ids.next_cursor)

    def count(self, group: str) -> int:
        return int(self._store.command("ZCARD", keys.DELIVERIES + group))

    def backlog(self, subscription_ids: list[str]) -> list[int]:
        """How many deliveries wait for each subscription."""
        return self._store.commands([("ZCARD", keys.OUTBOX + lane) for lane in subscription_ids])

    def _body(self, target: Target, event: Event, record: str) -> bytes:
        data = self._present(event, record)
        return msgspec.json.encode(data if target.subject else event.envelope(data))

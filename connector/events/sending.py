"""Sends one delivery, signed, and decides when to try again."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from connector.events.deliveries import Attempt
from connector.events.event import Event
from connector.events.schemas import dump_event
from connector.events.subscriptions import Receiver
from connector.logs import log
from connector.outbound.client import Client, OutboundError
from connector.outbound.signing import signed_headers

MINUTE = 60
HOUR = 60 * MINUTE
RETRY_DELAYS = (1, 2, 5, 10, 30, MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR)
RETRY_FOR = 26 * HOUR
TIMEOUT = 15
GONE = 410

# From an event and its subject's stored record to the record's public form.
Present = Callable[[Event, str], dict[str, Any]]


@dataclass(frozen=True, slots=True)
class Outgoing:
    position: int
    workspace: str
    lane: str
    subscription: str | None  # None for a callback, whose body is the bare record.
    receiver: Receiver
    event: Event
    record: str
    since: int
    tries: int
    attempts: tuple[Attempt, ...]


@dataclass(frozen=True, slots=True)
class Sent:
    outgoing: Outgoing
    attempt: Attempt
    status: str
    due: int = 0  # Of the next attempt.


def retry_delay(tries: int, age: float, retry_after: float | None) -> float | None:
    """Seconds until the next attempt, or None when it is time to give up."""
    if age >= RETRY_FOR and tries >= len(RETRY_DELAYS):
        return None
    delay = RETRY_DELAYS[min(tries, len(RETRY_DELAYS) - 1)] * random.uniform(1, 1.2)
    return max(delay, min(retry_after or 0, HOUR))


def send(client: Client, outgoing: Outgoing, present: Present) -> Sent:
    event, receiver = outgoing.event, outgoing.receiver
    started = time.time()
    try:
        data = present(event, outgoing.record)
        body = msgspec.json.encode(dump_event(event, data) if outgoing.subscription else data)
        headers = signed_headers(receiver.secret, event.id, body)
        headers["Content-Type"] = "application/json"
        reply = client.send("POST", receiver.url, headers=headers, body=body, timeout=TIMEOUT)
    except OutboundError as error:
        return attempted(outgoing, started, error=str(error))
    return attempted(outgoing, started, reply.status, reply.retry_after)


def attempted(
    outgoing: Outgoing,
    started: float,
    status: int | None = None,
    retry_after: float | None = None,
    error: str | None = None,
) -> Sent:
    """What becomes of a delivery after the attempt that has just ended."""
    event, ended = outgoing.event, time.time()
    log("delivery.attempted", event_id=event.id, to=outgoing.lane, status=status, error=error)

    attempt = Attempt(round(started * 1000), round((ended - started) * 1000), status, error)
    if status is not None and 200 <= status < 300:
        return Sent(outgoing, attempt, "delivered")
    delay = retry_delay(outgoing.tries, started - outgoing.since / 1000, retry_after)
    if delay is None or status == GONE:
        return Sent(outgoing, attempt, "dead")
    return Sent(outgoing, attempt, "pending", round((ended + delay) * 1000))

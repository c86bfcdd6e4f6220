"""Who wants which events, and which Zap answers which tool."""

import base64
import hashlib
import secrets
import time
from collections.abc import Sequence
from typing import Any

import msgspec
from urllib3.util import parse_url

from connector.model import RequestError, iso_time, new_id
from connector.outbound.client import Client, OutboundError
from connector.redis import keys
from connector.redis.connection import RedisStore

RUN_EVENTS = ("run.succeeded", "run.failed", "run.unknown", "run.unheard")
CALL_EVENTS = ("call.started", "call.ended")
EVENT_TYPES = RUN_EVENTS + CALL_EVENTS
TOOL_CALLED = "tool.called"  # Not an event: subscribing to it makes a Zap the tool's handler.

# Zapier refuses more than 30 hooks a second, and 10,000 in five minutes, for a whole account.
DEFAULT_RATE = 25.0


class Target(msgspec.Struct, frozen=True, omit_defaults=True):
    """A subscription, or with a `subject` a callback for that one run or call."""

    id: str
    url: str
    secret: str
    pace: str  # Its own id, or the name of a rate limit that it shares with others.
    interval_ms: float
    created: int
    events: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    tool: str | None = None
    subject: str | None = None

    @property
    def host(self) -> str:
        """All that may be shown of the URL, whose path is often a secret."""
        return _host(self.url)

    def public(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "host": self.host,
            "events": self.events,
            "tool": self.tool,
            "rate": round(1000 / self.interval_ms, 3),
            "created_at": iso_time(self.created),
        }


def shared_pace(url: str) -> str | None:
    return "zapier" if f".{_host(url)}".endswith(".zapier.com") else None


def _host(url: str) -> str:
    """Read by the parser that the HTTP client uses, so it is the host that is contacted."""
    return parse_url(url.strip()).host or ""


class Subscriptions:
    def __init__(self, store: RedisStore, client: Client, secret_key: str) -> None:
        self._store = store
        self._client = client
        self._secret_key = secret_key

    def create(
        self,
        url: str,
        events: Sequence[str],
        tool: str | None = None,
        *,
        rate: float = DEFAULT_RATE,
        idempotency_key: str | None = None,
    ) -> Target:
        events = tuple(dict.fromkeys(events))
        topics = tuple(
            f"{event}:{tool}" if tool and event not in CALL_EVENTS else event for event in events
        )
        if TOOL_CALLED in events and not tool:
            raise RequestError(422, "invalid", f"A subscription to {TOOL_CALLED} needs a `tool`.")
        target = self._target(new_id("sub"), url, secrets.token_bytes(32), rate)
        target = msgspec.structs.replace(target, events=events, topics=topics, tool=tool)
        arguments = {"subscription": msgspec.json.encode(target).decode()}
        if TOOL_CALLED in events:
            arguments["exclusive"] = f"{TOOL_CALLED}:{tool}"
        if idempotency_key:
            arguments["idempotency_key"] = self._digest("subscription", idempotency_key).hex()
        decision, raw = self._store.script("subscribe", arguments)
        stored = msgspec.json.decode(raw, type=Target)
        if decision == "taken":
            raise RequestError(
                409,
                "tool_taken",
                f"Another Zap already answers the tool {tool}. Switch that Zap off, or remove "
                f"its subscription {stored.id} on the console's Zaps page.",
            )
        if (stored.url, stored.events, stored.tool) != (url, events, tool):
            raise RequestError(
                409, "conflict", f"This request repeats {stored.id}, but with other values."
            )
        return stored

    def add_callback(self, subject: str, url: str) -> Target:
        """Have the finished record of a run or a call posted to `url`, once."""
        callback_id = f"cb_{self._digest('callback', subject, url).hex()[:24]}"
        target = self._target(callback_id, url, self._digest("secret", subject, url), DEFAULT_RATE)
        target = msgspec.structs.replace(target, subject=subject)
        encoded = msgspec.json.encode(target).decode()
        if not self._store.script(
            "add_callback", {"id": callback_id, "subject": subject, "callback": encoded}
        ):
            raise RequestError(404, "not_found", f"There is no run or call {subject}.")
        return target

    def delete(self, subscription_id: str) -> bool:
        if not subscription_id.startswith("sub_"):
            return False
        existed, left = self._store.script("unsubscribe", {"id": subscription_id})
        while left:
            _, left = self._store.script("unsubscribe", {"id": subscription_id})
        return bool(existed)

    def get(self, subscription_id: str) -> Target | None:
        raw = self._store.command("HGET", keys.SUBSCRIPTIONS, subscription_id)
        return msgspec.json.decode(raw, type=Target) if raw else None

    def require(self, subscription_id: str) -> Target:
        if found := self.get(subscription_id):
            return found
        raise RequestError(404, "not_found", f"There is no subscription {subscription_id[:80]!r}.")

    def all(self) -> list[Target]:
        """Newest first."""
        stored = self._store.command("HVALS", keys.SUBSCRIPTIONS)
        targets = [msgspec.json.decode(raw, type=Target) for raw in stored]
        return sorted(targets, key=lambda target: target.id, reverse=True)

    def zap_for(self, tool: str) -> Target | None:
        found = self._store.command("SRANDMEMBER", f"{keys.LISTENERS}{TOOL_CALLED}:{tool}")
        return self.get(found) if found else None

    def _target(self, target_id: str, url: str, secret: bytes, rate: float) -> Target:
        try:
            self._client.check_url(url)
        except OutboundError as error:
            raise RequestError(422, "url_refused", str(error)) from None
        return Target(
            id=target_id,
            url=url,
            secret=f"whsec_{base64.b64encode(secret).decode()}",
            pace=shared_pace(url) or target_id,
            interval_ms=1000 / rate,
            created=round(time.time() * 1000),
        )

    def _digest(self, *parts: str) -> bytes:
        return hashlib.sha256(msgspec.json.encode([self._secret_key, *parts])).digest()

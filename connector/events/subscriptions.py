"""Who wants which events, and which Zap answers which tool."""

import base64
import contextlib
import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, select
from urllib3.util import parse_url

from connector.database.connection import HISTORY_LOCK, DatabaseUnavailable
from connector.database.tables import deliveries, subscriptions
from connector.database.trigger_tables import spells
from connector.events.alerts import Part
from connector.model import RequestError, id_time, new_id
from connector.outbound.client import Client, OutboundError
from connector.privacy.encryption import Cipher
from connector.redis.connection import RedisStore
from connector.settings import IDEMPOTENCY_SECONDS
from connector.workspaces.configuration import Configuration

TOOL_CALLED = "tool.called"  # Not an event: subscribing to it makes a Zap the tool's handler.

# Zapier refuses more than 30 hooks a second, and 10,000 in five minutes, for a whole account.
DEFAULT_RATE = 25.0
QUICK_CHECK_SECONDS = 0.05
IS_ZAP = subscriptions.c.events.contains(TOOL_CALLED)


class Receiver(msgspec.Struct, frozen=True):
    """Where to post, and what to sign with. It is stored encrypted."""

    url: str
    secret: str

    @property
    def host(self) -> str:
        """All that may be shown of the URL, whose path is often a secret."""
        return parse_url(self.url.strip()).host or ""


@dataclass(frozen=True, slots=True)
class Subscription:
    id: str
    receiver: Receiver
    events: tuple[str, ...]
    tool: str | None
    rate: float
    created: int

    @property
    def url(self) -> str:
        return self.receiver.url

    @property
    def secret(self) -> str:
        return self.receiver.secret

    @property
    def host(self) -> str:
        return self.receiver.host


def read_subscription(row: Row[Any], cipher: Cipher) -> Subscription:
    receiver = cipher.decrypt(row.receiver, Receiver)
    return Subscription(
        row.id, receiver, tuple(row.events.split()), row.tool, row.rate, row.created
    )


def new_receiver(client: Client, url: str, secret: bytes) -> Receiver:
    try:
        client.check_url(url)
    except OutboundError as error:
        raise RequestError(422, "url_refused", str(error)) from None
    return Receiver(url, f"whsec_{base64.b64encode(secret).decode()}")


def keyed_digest(secret_key: str, *parts: str) -> bytes:
    return hashlib.sha256(msgspec.json.encode([secret_key, *parts])).digest()


class Subscriptions:
    def __init__(
        self,
        configuration: Configuration,
        store: RedisStore,
        client: Client,
        cipher: Cipher,
        secret_key: str,
    ) -> None:
        self._configuration = configuration
        self._store = store
        self._client = client
        self._cipher = cipher
        self._secret_key = secret_key
        self._ours = subscriptions.c.workspace == configuration.workspace
        self._zaps: dict[str | None, Subscription] = {}
        configuration.on_change(self._reload)

    def create(
        self,
        url: str,
        events: Sequence[str],
        tool: str | None = None,
        *,
        rate: float = DEFAULT_RATE,
        idempotency_key: str | None = None,
    ) -> Subscription:
        events = tuple(dict.fromkeys(events))
        if TOOL_CALLED in events and not tool:
            raise RequestError(422, "invalid", f"A subscription to {TOOL_CALLED} needs a `tool`.")
        receiver = new_receiver(self._client, url, secrets.token_bytes(32))
        wanted = Subscription(new_id("sub"), receiver, events, tool, rate, self._store.now())
        key = idempotency_key and keyed_digest(self._secret_key, "subscription", idempotency_key)
        digest = key.hex() if key else None
        # Under the archiver's lock, so that no event from after this moment can pass it by.
        stored = self._configuration.change(
            lambda sql: self._add(sql, wanted, digest), HISTORY_LOCK
        )
        if (stored.url, stored.events, stored.tool) != (url, events, tool):
            raise RequestError(
                409, "conflict", f"This request repeats {stored.id}, but with other values."
            )
        return stored

    def delete(self, subscription_id: str) -> bool:
        """It also drops the subscription's deliveries."""
        if id_time(subscription_id) is None:
            return False

        def remove(connection: Connection) -> bool:
            connection.execute(
                deliveries.delete().where(
                    deliveries.c.workspace == self._configuration.workspace,
                    deliveries.c.subscription == subscription_id,
                )
            )
            workspace = self._configuration.workspace
            spell = {"workspace": workspace, "kind": Part.SUBSCRIBER.value, "name": subscription_id}
            connection.execute(spells.delete().filter_by(**spell))
            one = subscriptions.delete().where(self._ours, subscriptions.c.id == subscription_id)
            return bool(connection.execute(one).rowcount)

        return self._configuration.change(remove, HISTORY_LOCK)

    def get(self, subscription_id: str) -> Subscription | None:
        if id_time(subscription_id) is None:
            return None
        read = self._configuration.database.read
        return next(
            iter(read(lambda sql: self._where(sql, subscriptions.c.id == subscription_id))), None
        )

    def require(self, subscription_id: str) -> Subscription:
        if found := self.get(subscription_id):
            return found
        raise RequestError(404, "not_found", f"There is no subscription {subscription_id[:80]!r}.")

    def all(self) -> list[Subscription]:
        """Newest first."""
        return self._configuration.database.read(self._where)

    def zap_for(self, tool: str) -> Subscription | None:
        """Its Zap may have been changed a moment ago, so SQL is asked, though only briefly."""
        with contextlib.suppress(DatabaseUnavailable):
            self._configuration.refresh(QUICK_CHECK_SECONDS if tool in self._zaps else 1)
        return self._zaps.get(tool)

    def _add(self, connection: Connection, wanted: Subscription, key: str | None) -> Subscription:
        """The new subscription, or the one that this request repeats."""
        columns = subscriptions.c
        fresh = columns.created > wanted.created - IDEMPOTENCY_SECONDS * 1000
        if key and (same := self._where(connection, columns.idempotency_key == key, fresh)):
            return same[0]
        if TOOL_CALLED in wanted.events:
            for holder in self._where(connection, IS_ZAP, columns.tool == wanted.tool):
                if holder.url == wanted.url:
                    return holder
                raise RequestError(
                    409,
                    "tool_taken",
                    f"Another Zap already answers the tool {wanted.tool}. Switch that Zap off, or "
                    f"remove its subscription {holder.id} on the console's Zaps page.",
                )
        row = {
            "id": wanted.id,
            "workspace": self._configuration.workspace,
            "created": wanted.created,
            "events": " ".join(wanted.events),
            "tool": wanted.tool,
            "rate": wanted.rate,
            "idempotency_key": key,
            "receiver": self._cipher.encrypt(wanted.receiver),
        }
        connection.execute(subscriptions.insert(), row)
        return wanted

    def _where(self, connection: Connection, *conditions: Any) -> list[Subscription]:
        query = select(subscriptions).where(self._ours, *conditions)
        rows = connection.execute(query.order_by(subscriptions.c.id.desc()))
        return [read_subscription(row, self._cipher) for row in rows]

    def _reload(self) -> None:
        zaps = self._configuration.database.read(lambda sql: self._where(sql, IS_ZAP))
        self._zaps = {zap.tool: zap for zap in zaps}

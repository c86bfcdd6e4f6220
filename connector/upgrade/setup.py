"""Copies saved tools, subscriptions and the learned URL into SQL.

Only what an old process has changed since the last copy is written, so that a change made through
a new process stands. Definitions are not checked here: the catalog lists one that has a problem.
"""

from typing import Any

import msgspec
from sqlalchemy import Connection

from connector.database import tables
from connector.database.connection import HISTORY_LOCK, Database
from connector.events.subscriptions import Receiver
from connector.privacy.encryption import Cipher
from connector.redis import keys
from connector.settings import DEFAULT_WORKSPACE
from connector.upgrade import old_keys
from connector.upgrade.source import Source
from connector.workspaces.configuration import Configuration
from connector.workspaces.definitions import TOOL, Key, Saved, SavedDefinitions


class Target(msgspec.Struct):
    """A subscription or a callback, as format 1 stored it."""

    id: str
    url: str
    secret: str
    interval_ms: float
    created: int
    events: tuple[str, ...] = ()
    tool: str | None = None

    @property
    def receiver(self) -> Receiver:
        return Receiver(self.url, self.secret)


decode_target = msgspec.json.Decoder(Target).decode


class Setup:
    def __init__(self, source: Source, database: Database, cipher: Cipher) -> None:
        self._source = source
        self._cipher = cipher
        self._configuration = Configuration(database, DEFAULT_WORKSPACE)
        self._saved = SavedDefinitions(self._configuration, cipher)

    def copy(self) -> None:
        source = self._source
        url = source.store.command("GET", old_keys.PUBLIC_URL)
        for name, found, write in (
            ("tools", source.fields(old_keys.TOOLS), self._write_tools),
            ("subscriptions", source.fields(old_keys.SUBSCRIPTIONS), self._write_subscriptions),
            ("address", {"url": url} if url else {}, self._write_address),
        ):
            copied = msgspec.json.decode(source.progress(name) or "{}")
            differing = {key for key in {*found, *copied} if found.get(key) != copied.get(key)}
            if differing:
                write({key: found.get(key) for key in differing})
                source.note(**{name: msgspec.json.encode(found).decode()})

    def _write_tools(self, changed: dict[str, str | None]) -> None:
        changes = {
            Key(TOOL, name): Saved(**msgspec.json.decode(raw)) if raw else None
            for name, raw in changed.items()
        }
        self._saved.save(changes, "an earlier release")

    def _write_subscriptions(self, changed: dict[str, str | None]) -> None:
        digests = self._key_digests()
        rows = [self._row(decode_target(raw), digests) for raw in changed.values() if raw]
        ended = [each for each, raw in changed.items() if raw is None]
        subscriptions, deliveries = tables.subscriptions, tables.deliveries

        def write(connection: Connection) -> None:
            connection.execute(deliveries.delete().where(deliveries.c.subscription.in_(ended)))
            connection.execute(subscriptions.delete().where(subscriptions.c.id.in_(changed)))
            if rows:
                connection.execute(subscriptions.insert(), rows)

        self._configuration.change(write, HISTORY_LOCK)

    def _row(self, target: Target, digests: dict[str, str]) -> dict[str, Any]:
        return {
            "id": target.id,
            "workspace": DEFAULT_WORKSPACE,
            "created": target.created,
            "events": " ".join(target.events),
            "tool": target.tool,
            "rate": round(1000 / target.interval_ms, 3),
            "idempotency_key": digests.get(target.id),
            "receiver": self._cipher.encrypt(target.receiver),
        }

    def _key_digests(self) -> dict[str, str]:
        """By the id of what each Idempotency-Key created."""
        found: dict[str, str] = {}
        for digests in self._source.batches(self._source.names_under(keys.IDEMPOTENCY)):
            ids = self._source.store.command("MGET", *(keys.IDEMPOTENCY + d for d in digests))
            found.update(zip(ids, digests, strict=True))
        return found

    def _write_address(self, changed: dict[str, str | None]) -> None:
        update = tables.deployment.update().values(public_url=changed["url"])
        self._configuration.change(lambda connection: connection.execute(update).rowcount)

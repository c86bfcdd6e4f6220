"""The Redis that is being upgraded, as the process that holds the upgrade's lease uses it."""

from collections.abc import Collection, Iterator
from typing import Any

from connector.database.rows import chunks
from connector.redis.connection import RedisStore, fields_of
from connector.redis.leases import Lease
from connector.upgrade import old_keys

BATCH = 250
SCRIPT_SECONDS = 20


class LeaseLost(Exception):
    """Another process goes on with the upgrade."""


class Source:
    def __init__(self, store: RedisStore, lease: Lease) -> None:
        self.store = store
        self._lease = lease
        self.shared = True  # Old processes may be using it too.

    def script(self, name: str, **arguments: object) -> Any:
        self._keep_lease()
        common = {"old": old_keys.BY_NAME, "shared": self.shared}
        return self.store.script(f"upgrade_{name}", common | arguments, SCRIPT_SECONDS)

    def batches(self, items: Collection[str]) -> Iterator[list[str]]:
        for batch in chunks(items, BATCH):
            self._keep_lease()
            yield batch

    def names_under(self, prefix: str) -> list[str]:
        """What follows `prefix` in each key that starts with it."""
        names: set[str] = set()
        cursor = None
        while cursor != "0":
            scan = ("SCAN", cursor or "0", "MATCH", f"{prefix}*", "COUNT", 5000)
            cursor, found = self.store.command(*scan)
            names.update(key.removeprefix(prefix) for key in found)
        return sorted(names)

    def fields(self, key: str) -> dict[str, str]:
        return fields_of(self.store.command("HGETALL", key))

    def progress(self, name: str) -> str | None:
        value: str | None = self.store.command("HGET", old_keys.PROGRESS, name)
        return value

    def note(self, **fields: object) -> None:
        self.script("step", step="note", fields={name: str(fields[name]) for name in fields})

    def _keep_lease(self) -> None:
        if not self._lease.hold():
            raise LeaseLost

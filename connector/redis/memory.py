"""How much room Redis has, so that new work is refused before accepted work could be."""

from typing import Any

from redis._parsers.helpers import parse_info

from connector.redis import keys
from connector.redis.connection import RedisStore

FULL_AT = 0.85
FILLING_AT = 0.3  # From here on, if SQL takes no records, lookups stop leaving keys.
OVERDUE_MS = 1000
CROWDED_AT = 0.7  # From here on, the records of lookups give way to actions.


class MemoryBudget:
    def __init__(self, store: RedisStore) -> None:
        self._store = store
        self._is_filling = False
        self.used = 0
        self.limit = 0  # 0 when Redis sets none.

    @property
    def full(self) -> bool:
        return self.used >= FULL_AT * self.limit > 0

    @property
    def crowded(self) -> bool:
        return self.used >= CROWDED_AT * self.limit > 0

    @property
    def is_tight(self) -> bool:
        """Crowded, or on its way there. What a lookup stores must then be easy to drop."""
        return self.crowded or self._is_filling

    def measure(self) -> None:
        memory = self.info("memory")
        self.used = memory["used_memory"] - memory.get("mem_not_counted_for_evict", 0)
        self.limit = memory.get("maxmemory", 0)
        self._is_filling = self.used >= FILLING_AT * self.limit > 0 and self.is_overdue(
            keys.CHANGES
        )

    def is_overdue(self, stream: str) -> bool:
        """Whether the archiver has fallen behind on it."""
        before = self._store.now() - OVERDUE_MS
        return bool(self._store.command("XRANGE", stream, "-", before, "COUNT", 1))

    def info(self, section: str) -> dict[str, Any]:
        return dict(parse_info(self._store.command("INFO", section)))  # type: ignore[no-untyped-call]

"""How much room Redis has, so that new work is refused before accepted work could be."""

from typing import Any

from redis._parsers.helpers import parse_info

from connector.redis.connection import RedisStore

FULL_AT = 0.85
CROWDED_AT = 0.7  # From here on, the records of lookups give way to actions.


class MemoryBudget:
    def __init__(self, store: RedisStore) -> None:
        self._store = store
        self.used = 0
        self.limit = 0  # 0 when Redis sets none.

    @property
    def full(self) -> bool:
        return self.used >= FULL_AT * self.limit > 0

    @property
    def crowded(self) -> bool:
        return self.used >= CROWDED_AT * self.limit > 0

    def measure(self) -> None:
        memory = self.info("memory")
        self.used = memory["used_memory"] - memory.get("mem_not_counted_for_evict", 0)
        self.limit = memory.get("maxmemory", 0)

    def info(self, section: str) -> dict[str, Any]:
        return dict(parse_info(self._store.command("INFO", section)))  # type: ignore[no-untyped-call]

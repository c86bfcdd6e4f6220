"""How much room Redis has, and who uses it, so that new work is refused before accepted work is."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import msgspec
from redis._parsers.helpers import parse_info

from connector.redis import keys
from connector.redis.connection import RedisStore

FULL_AT = 0.85
FILLING_AT = 0.3  # From here on, if SQL takes no records, lookups stop leaving keys.
OVERDUE_MS = 1000
LONGEST_YIELD = 2.0  # Seconds, and well within any platform's patience.
CROWDED_AT = 0.7  # From here on, the records of lookups give way to actions.
WEIGH_FROM = 0.4  # Below this, no workspace can be near its share.
SHARE_OF_FREE = 2  # A workspace may hold this many times what is free: alone, two thirds.
RECORD_BYTES = 3000  # About what a run, its job and its call take without arguments.
SAMPLE_KEYS = 500
SAMPLES_AVERAGED = 4


class MemoryBudget:
    def __init__(self, store: RedisStore, is_shared: Callable[[], bool]) -> None:
        """`is_shared` says whether the deployment has more than one workspace."""
        self._store = store
        self._is_filling = False
        self._is_shared = is_shared
        self.used = 0
        self.limit = 0  # 0 when Redis sets none.
        self._cursor = "0"
        self._held: dict[str, float] = {}  # Bytes, by workspace.
        self._unmeasured: Counter[str] = Counter()  # Bytes let in since `used` was read.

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

    def yield_to_archiver(self) -> None:
        """Slows large writes that no caller waits on, while SQL is behind and Redis fills."""
        give_up = time.monotonic() + LONGEST_YIELD
        while self._is_filling and time.monotonic() < give_up:
            time.sleep(0.05)

    def is_over_share(self, workspace: str) -> bool:
        if not (self.limit and self._is_shared()):
            return False
        held = self._held.get(workspace, 0) + self._unmeasured[workspace]
        free = FULL_AT * self.limit - self.used - self._unmeasured.total()
        return held > 0 and held >= SHARE_OF_FREE * free

    def take_room(self, workspace: str, size: int = 0) -> bool:
        """Whether there is room for new work. It counts, with its `size`, until it is measured."""
        if self.full or self.is_over_share(workspace):
            return False
        self._unmeasured[workspace] += RECORD_BYTES + size
        return True

    def measure(self) -> None:
        memory = self.info("memory")
        self.used = memory["used_memory"] - memory.get("mem_not_counted_for_evict", 0)
        self.limit = memory.get("maxmemory", 0)
        for workspace, size in self._unmeasured.copy().items():  # Samples lag behind a flood.
            self._held[workspace] = self._held.get(workspace, 0) + size
        self._unmeasured = Counter()
        self._is_filling = self.used >= FILLING_AT * self.limit > 0 and self.is_overdue(
            keys.CHANGES
        )

    def is_overdue(self, stream: str) -> bool:
        """Whether the archiver has fallen behind on it."""
        before = self._store.now() - OVERDUE_MS
        return bool(self._store.command("XRANGE", stream, "-", before, "COUNT", 1))

    def weigh_workspaces(self) -> None:
        """Estimated from a sample of keys, so that no write has to keep a count."""
        if not (self.used >= WEIGH_FROM * self.limit > 0 and self._is_shared()):
            self._held = {}
            return
        prefixes = [key for key in keys.by_name().values() if isinstance(key, keys.WorkspaceKey)]
        arguments = {"cursor": self._cursor, "count": SAMPLE_KEYS, "default_prefixes": prefixes}
        self._cursor, seen, in_all, encoded = self._store.script("weigh_keys", arguments)
        sizes = Counter[str](msgspec.json.decode(encoded))
        if not sizes:
            return
        # A short last stretch counts for little, and a sample of every key for everything.
        weight = min(seen / min(in_all, SAMPLE_KEYS * SAMPLES_AVERAGED), 1)
        weight = weight if self._held else 1
        self._held = {
            name: (1 - weight) * self._held.get(name, 0) + weight * sizes[name] * in_all / seen
            for name in sizes.keys() | self._held.keys()
        }

    def info(self, section: str) -> dict[str, Any]:
        return dict(parse_info(self._store.command("INFO", section)))  # type: ignore[no-untyped-call]

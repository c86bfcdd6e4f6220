"""A lease makes one process responsible for a duty, until it stops renewing it."""

import time

from connector.redis import keys
from connector.redis.connection import RedisStore


class Lease:
    """It only saves duplicated effort: every duty is safe when two processes do it at once."""

    def __init__(self, store: RedisStore, duty: str, process: str, seconds: float) -> None:
        self._store = store
        self._identity = {"duty": duty, "process": process}
        self._seconds = seconds
        self._renew_at = 0.0

    def hold(self) -> bool:
        """Take or renew it. False while another process has it."""
        if (now := time.monotonic()) < self._renew_at:
            return True
        held = self._ask(round(self._seconds * 1000))
        self._renew_at = now + self._seconds / 4 if held else 0
        return held

    def is_free(self) -> bool:
        return not self._store.command("EXISTS", keys.LEASE + self._identity["duty"])

    def release(self) -> None:
        if self._renew_at:
            self._renew_at = 0
            self._ask(0)

    def _ask(self, milliseconds: int) -> bool:
        return bool(
            self._store.script("lease", {**self._identity, "milliseconds": milliseconds}, 2)
        )

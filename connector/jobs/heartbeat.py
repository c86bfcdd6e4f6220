"""What every process does a few times a second: its heartbeat, due timers, and recovery."""

import threading
import time

from connector.logs import log
from connector.redis.connection import RedisStore, RedisUnavailable
from connector.redis.memory import MemoryBudget

TICK_EVERY = 0.1
BEAT_EVERY = 0.5
STEADY_AFTER = 4.0


class Heartbeat:
    def __init__(
        self,
        store: RedisStore,
        budget: MemoryBudget,
        process: str,
        outcomes: object,
    ) -> None:
        """`outcomes` are what the scripts give to runs that are abandoned."""
        self._store = store
        self._outcomes = outcomes
        self._budget = budget
        self._process = process
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._tick_forever, name="heartbeat", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Hand over whatever this process still holds."""
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join(1)
            self._store.script("leave", {"process": self._process, "outcomes": self._outcomes}, 2)

    def _tick_forever(self) -> None:
        last_beat = steady_since = float("-inf")
        more = True  # The first heartbeat is due at once.
        while not self._stopped.wait(0 if more else TICK_EVERY):
            now = time.monotonic()
            beat = more or now - last_beat >= BEAT_EVERY
            if now - last_beat > STEADY_AFTER:
                steady_since = now
            try:
                more = self._tick(beat, steady=now - steady_since >= STEADY_AFTER)
                if now - last_beat >= BEAT_EVERY:
                    self._budget.measure()
                    last_beat = now
            except RedisUnavailable:
                more, last_beat = False, float("-inf")
            except Exception as error:  # Whatever failed, the heartbeat must go on.
                more = False
                log("heartbeat.failed", "error", error=str(error))

    def _tick(self, beat: bool, steady: bool) -> bool:
        arguments = {
            "process": self._process,
            "beat": beat,
            "steady": steady,
            "outcomes": self._outcomes,
        }
        return bool(self._store.script("tick", arguments, STEADY_AFTER / 2))

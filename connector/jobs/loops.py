"""A thread that repeats one step for as long as its process lives."""

import threading
import traceback
from collections.abc import Callable

from connector.database.connection import DatabaseUnavailable
from connector.logs import log
from connector.redis.connection import RedisUnavailable

PAUSE_AFTER_ERROR = 0.25


class Loop:
    """`step` returns the seconds to wait before the next. An error never ends the loop."""

    def __init__(self, name: str, step: Callable[[], float]) -> None:
        self._name = name
        self._step = step
        self._stopped = False
        self._woken = threading.Event()
        self._thread = threading.Thread(target=self._repeat, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self, seconds: float = 1) -> None:
        self._stopped = True
        self.wake()
        if self._thread.is_alive():
            self._thread.join(seconds)

    def _repeat(self) -> None:
        while not self._stopped:
            self._woken.clear()
            try:
                pause = self._step()
            except (RedisUnavailable, DatabaseUnavailable):
                pause = PAUSE_AFTER_ERROR  # Each store logs its own outage, once.
            except Exception as error:
                where = traceback.extract_tb(error.__traceback__)[-1]
                place = f"{where.filename}:{where.lineno}"
                log(f"{self._name}.failed", "error", error=type(error).__name__, at=place)
                pause = 1
            if not self._stopped:
                self._woken.wait(pause)

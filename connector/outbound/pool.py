"""Keeps idle connections for reuse. It never makes a request wait for one."""

import threading
import time
from collections import deque
from collections.abc import Hashable

from connector.outbound.connection import Connection

LONGEST_IDLE_SECONDS = 30.0
MOST_IDLE = 2048  # For each endpoint.
SWEEP_SECONDS = 5.0


class Pool:
    def __init__(self) -> None:
        self._idle: dict[Hashable, deque[Connection]] = {}
        self._lock = threading.Lock()  # Nothing waits while holding it, so greenlets are safe too.
        self._next_sweep = 0.0

    def take(self, key: Hashable, idle_seconds: float) -> Connection | None:
        """The most recently used connection that is still open, if it is fresh enough."""
        oldest = time.monotonic() - idle_seconds
        while True:
            with self._lock:
                idle = self._idle.get(key)
                if not idle:
                    return None
                connection = idle.pop()
            if connection.idle_since >= oldest and connection.is_quiet():
                return connection
            connection.close()

    def give(self, key: Hashable, connection: Connection) -> None:
        now = connection.idle_since = time.monotonic()
        with self._lock:
            idle = self._idle.setdefault(key, deque())
            idle.append(connection)
            surplus = idle.popleft() if len(idle) > MOST_IDLE else None
        if surplus:
            surplus.close()
        if now >= self._next_sweep:
            self._next_sweep = now + SWEEP_SECONDS
            self.close_idle(LONGEST_IDLE_SECONDS)

    def close_idle(self, idle_seconds: float) -> None:
        oldest = time.monotonic() - idle_seconds
        expired = []
        with self._lock:
            for key, idle in list(self._idle.items()):
                while idle and idle[0].idle_since <= oldest:
                    expired.append(idle.popleft())
                if not idle:
                    del self._idle[key]
        for connection in expired:
            connection.close()

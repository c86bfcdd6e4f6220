"""Ends a block of socket work at a deadline.

A socket's own timeout cannot: it starts afresh at each byte, so a server that drips outlasts it.
"""

import contextlib
import math
import socket
import threading
import time
from collections.abc import Iterator
from typing import Any


def remaining(deadline: float) -> float:
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise TimeoutError
    return seconds


class Watchdog:
    """Uses gevent's timers where it can, and otherwise one thread for all sockets."""

    def __init__(self) -> None:
        self._deadlines: dict[int, float] = {}  # By file descriptor.
        self._changed = threading.Condition()
        self._next_look = math.inf  # Infinite while no thread runs.

    def until(self, deadline: float, sock: socket.socket) -> contextlib.AbstractContextManager[Any]:
        """At the deadline, the block's waits on `sock` fail or find the stream ended."""
        seconds = remaining(deadline)
        if not socket.socket.__module__.startswith("gevent"):
            return self._watching(deadline, sock)
        import gevent

        timer: contextlib.AbstractContextManager[Any] = gevent.Timeout(seconds, TimeoutError())
        return timer

    @contextlib.contextmanager
    def _watching(self, deadline: float, sock: socket.socket) -> Iterator[None]:
        # The open file keeps the descriptor ours, even if the block closes the socket.
        with sock.makefile("rb", buffering=0):
            descriptor = sock.fileno()
            with self._changed:
                if self._next_look == math.inf:
                    threading.Thread(target=self._run, name="deadlines", daemon=True).start()
                if deadline < self._next_look:
                    self._next_look = deadline
                    self._changed.notify()
                self._deadlines[descriptor] = deadline
            try:
                yield
            finally:
                with self._changed:
                    self._deadlines.pop(descriptor, None)

    def _run(self) -> None:
        with self._changed:
            while self._next_look < math.inf:
                self._changed.wait(self._next_look - time.monotonic())
                now = time.monotonic()
                if now < self._next_look:
                    continue
                for descriptor, deadline in list(self._deadlines.items()):
                    if deadline <= now:
                        del self._deadlines[descriptor]
                        _shut_down(descriptor)
                self._next_look = min(self._deadlines.values(), default=math.inf)


def _shut_down(descriptor: int) -> None:
    with contextlib.suppress(OSError):
        borrowed = socket.socket(fileno=descriptor)
        try:
            borrowed.shutdown(socket.SHUT_RDWR)
        finally:
            borrowed.detach()

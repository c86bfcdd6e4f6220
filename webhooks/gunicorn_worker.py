"""Gunicorn's gevent worker, made to let go of idle connections when it stops.

The stock one waits for them, so with a router's keep-alive every stop would take the whole grace.
"""

import contextlib
import socket
import time
from typing import Any

from gunicorn.workers.ggevent import GeventWorker

IDLE_AT_STOP = 0.25  # A connection that was busy this recently may have a request on its way.


class Worker(GeventWorker):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._idle_since: dict[socket.socket, float] = {}

    def timeout_ctx(self) -> contextlib.nullcontext[None]:
        return contextlib.nullcontext()  # `notify` ends idle connections.

    def handle(self, listener: Any, client: socket.socket, address: Any) -> None:
        self._idle_since[client] = time.monotonic()
        try:
            super().handle(listener, client, address)
        finally:
            del self._idle_since[client]

    def handle_request(self, name: Any, request: Any, client: socket.socket, address: Any) -> None:
        self._idle_since[client] = float("inf")
        try:
            super().handle_request(name, request, client, address)
        finally:
            self._idle_since[client] = time.monotonic()

    def notify(self) -> None:
        """Gunicorn calls this every second, also while it stops."""
        super().notify()
        oldest = time.monotonic() - (self.cfg.keepalive if self.alive else IDLE_AT_STOP)
        for client, since in list(self._idle_since.items()):
            if since < oldest:
                with contextlib.suppress(OSError):
                    client.shutdown(socket.SHUT_RD)

"""Keeps a large or chunked request body from holding up a gunicorn process.

Gunicorn reads without a pause for as long as bytes are ready, and after the reply it drains all
that the application left unread. This uses its internals, which `test_bodies.py` watches.
"""

import contextlib
import socket
from collections.abc import Iterator
from typing import Any

import gevent

from connector.outbound.pausing import let_others_run

SMALL_BYTES = 64 * 1024  # So much is drained, to keep the connection.
CHUNKED_READ_BYTES = 8 * 1024  # It may all be chunks of one byte.
SILENCE_SECONDS = 30
LINGER_SECONDS = 0.5


class _PausingSocket:
    def __init__(self, client: socket.socket, most: int) -> None:
        self._client = client
        self._most = most
        self._has_read = False

    def recv(self, size: int) -> bytes:
        if self._has_read:
            let_others_run()
        self._has_read = True
        with gevent.Timeout(SILENCE_SECONDS, TimeoutError()):
            return self._client.recv(min(size, self._most))


class _WatchedReader:
    """Marks the connection to be closed, until the body has been read to its end."""

    def __init__(self, request: Any) -> None:
        self.finished = False
        self._request = request
        self._reader = request.body.reader
        self._must_close, request.must_close = request.must_close, True

    def read(self, size: int) -> bytes:
        data: bytes = self._reader.read(size)
        if not data:
            self.finished, self._request.must_close = True, self._must_close
        return data


def metered_body(request: Any, client: socket.socket) -> contextlib.AbstractContextManager[None]:
    length = getattr(request.body.reader, "length", None)
    if length is None:
        return _metered(request, client, CHUNKED_READ_BYTES)
    if length > SMALL_BYTES:
        return _metered(request, client, SMALL_BYTES)
    return contextlib.nullcontext()


@contextlib.contextmanager
def _metered(request: Any, client: socket.socket, read_bytes: int) -> Iterator[None]:
    request.body.reader = reader = _WatchedReader(request)
    request.unreader.sock = _PausingSocket(client, read_bytes)
    try:
        yield
    finally:
        request.unreader.sock = client
        if not reader.finished:
            # Closing with bytes unread resets the connection, which could overtake the reply.
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_WR)
                gevent.sleep(LINGER_SECONDS)

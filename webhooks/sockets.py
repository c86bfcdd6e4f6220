"""What a request's socket knows: how long it has waited, and whether its sender is there."""

import socket
import struct
import sys
import time
from collections.abc import Mapping
from typing import Any

NOTICEABLE_WAIT = 0.02
LAST_DATA_RECEIVED = struct.Struct("52xI")  # Milliseconds, within Linux's `tcp_info`.


def arrival(environ: Mapping[str, Any]) -> float:
    """When the request reached this machine, on the monotonic clock.

    In a burst a request can wait its turn for much of its deadline, and the platform counts that.
    """
    now = time.monotonic()
    connection = environ.get("gunicorn.socket")
    if sys.platform != "linux" or connection is None or connection.family == socket.AF_UNIX:
        return now
    info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, LAST_DATA_RECEIVED.size)
    waited: float = LAST_DATA_RECEIVED.unpack(info)[0] / 1000
    return now - waited if waited > NOTICEABLE_WAIT else now


def has_hung_up(environ: Mapping[str, Any]) -> bool:
    connection = environ.get("gunicorn.socket")
    if connection is None:
        return False
    timeout = connection.gettimeout()
    connection.settimeout(0)
    try:
        return bool(connection.recv(1, socket.MSG_PEEK) == b"")
    except BlockingIOError:
        return False
    except OSError:
        return True
    finally:
        connection.settimeout(timeout)

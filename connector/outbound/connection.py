"""One HTTP connection, on which every wait ends at the exchange's deadline."""

import contextlib
import socket
import ssl
import time
from collections.abc import Sequence
from typing import Any

from connector.outbound.messages import Origin, OutboundError, Response
from connector.outbound.replies import INCOMPLETE, BadReply, ReplyReader

CHUNK_BYTES = 64 * 1024


def remaining(deadline: float) -> float:
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise TimeoutError
    return seconds


def _interrupt_at(deadline: float) -> contextlib.AbstractContextManager[Any]:
    """Bounds TLS under gevent, which starts a socket's timeout afresh at each byte of a record."""
    if not socket.socket.__module__.startswith("gevent"):
        return contextlib.nullcontext()
    import gevent

    timer: contextlib.AbstractContextManager[Any] = gevent.Timeout(
        remaining(deadline), TimeoutError()
    )
    return timer


class Connection:
    def __init__(self, origin: Origin, sock: socket.socket) -> None:
        self.idle_since = 0.0
        self.reusable = False
        self._origin = origin
        self._sock = sock

    def is_quiet(self) -> bool:
        """False once the server has closed an idle connection, or written to it unasked."""
        try:
            self._sock.settimeout(0)
            self._sock.recv(1)
        except OSError as error:
            return isinstance(error, BlockingIOError | ssl.SSLWantReadError)
        return False

    def close(self) -> None:
        self._sock.close()

    def exchange(self, request: bytes, deadline: float, *, head_only: bool = False) -> Response:
        reader = ReplyReader(head_only)
        try:
            with _interrupt_at(deadline) if self._origin.secure else contextlib.nullcontext():
                sent_whole = self._send(request, deadline)
                while reader.response is None:
                    self._sock.settimeout(remaining(deadline))
                    reader.feed(self._sock.recv(CHUNK_BYTES))
        except BadReply as error:
            problem, transient = str(error), error.transient
        except TimeoutError:
            problem, transient = "did not answer in time", True
        except OSError:
            problem, transient = INCOMPLETE, True
        else:
            self.reusable = sent_whole and reader.keep_alive
            return reader.response
        raise OutboundError(f"{self._origin.host} {problem}.", sent=True, transient=transient)

    def _send(self, request: bytes, deadline: float) -> bool:
        unsent = memoryview(request)
        # A server may refuse a request and close before reading it all. Its reply still counts.
        with contextlib.suppress(ConnectionError):
            while unsent:
                self._sock.settimeout(remaining(deadline))
                unsent = unsent[self._sock.send(unsent) :]
        return not unsent


def connect(
    origin: Origin, addresses: Sequence[str], tls: ssl.SSLContext | None, deadline: float
) -> Connection:
    """Connects to exactly these addresses, so a name cannot resolve anew after its check."""
    try:
        sock = _first_to_answer(addresses, origin.port, deadline)
        with contextlib.ExitStack() as unfinished:
            unfinished.callback(sock.close)
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if tls:
                sock.settimeout(remaining(deadline))
                with _interrupt_at(deadline):
                    sock = tls.wrap_socket(sock, server_hostname=origin.host.rstrip("."))
            unfinished.pop_all()
        return Connection(origin, sock)
    except ssl.SSLCertVerificationError as error:
        reason, transient = f"its certificate is not trusted ({error.verify_message})", False
    except TimeoutError:
        reason, transient = "it did not answer in time", True
    except (ssl.SSLError, ValueError):
        reason, transient = "the TLS handshake failed. Check that it serves https", True
    except OSError as error:
        reason, transient = (error.strerror or "the network failed").lower(), True
    raise OutboundError(f"Could not connect to {origin.host}: {reason}.", transient=transient)


def _first_to_answer(addresses: Sequence[str], port: int, deadline: float) -> socket.socket:
    for address in addresses[:-1]:
        # Half the time is kept back, so that one dead address does not hide the others.
        with contextlib.suppress(OSError):
            return _dial(address, port, remaining(deadline) / 2)
    return _dial(addresses[-1], port, remaining(deadline))


def _dial(address: str, port: int, timeout: float) -> socket.socket:
    sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        sock.settimeout(timeout)
        sock.connect((address, port))
    except BaseException:
        sock.close()
        raise
    return sock

"""One HTTP connection, on which every wait ends at the exchange's deadline."""

import contextlib
import http.client
import io
import socket
import ssl
import time
from collections.abc import Mapping, Sequence
from typing import Any

from urllib3 import HTTPHeaderDict, HTTPResponse
from urllib3.connection import HTTPConnection
from urllib3.exceptions import DecodeError, HTTPError

from connector.outbound.messages import Origin, OutboundError, Response
from connector.settings import MAX_UPSTREAM_BYTES, MIB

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


class _Wire(io.RawIOBase):
    """Stands in for urllib3's socket, whose timeout would apply to each read alone."""

    def __init__(self, sock: socket.socket) -> None:
        self.sock = sock
        self.deadline = 0.0
        self.unsent: list[bytes] = []

    def sendall(self, data: bytes) -> None:
        self.unsent.append(data)

    def transmit(self) -> None:
        """Sends head and body in one write."""
        data = memoryview(b"".join(self.unsent))
        self.unsent.clear()
        # A server may refuse a request and close before reading it all. Its reply still counts.
        with contextlib.suppress(ConnectionError):
            while data:
                self.sock.settimeout(remaining(self.deadline))
                data = data[self.sock.send(data) :]

    def readinto(self, buffer: Any) -> int:
        self.sock.settimeout(remaining(self.deadline))
        return self.sock.recv_into(buffer)

    def readable(self) -> bool:
        return True

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def settimeout(self, seconds: object) -> None:
        """The deadline rules."""

    def close(self) -> None:
        """The socket outlives each reply; `Connection` closes it."""


class _FinalResponse(http.client.HTTPResponse):
    def _read_status(self) -> tuple[str, int, str]:
        # http.client skips only 100. It would take 103 for the reply, and leave the real one to
        # be read by the next request.
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, 100 if status < 200 else status, reason


class Connection:
    def __init__(self, origin: Origin, sock: socket.socket) -> None:
        self.idle_since = 0.0
        self._origin = origin
        self._wire = _Wire(sock)
        self._http = HTTPConnection(origin.host, origin.port)
        self._http.default_port = 443 if origin.secure else 80  # type: ignore[misc]
        self._http.response_class = _FinalResponse
        self._http.auto_open = 0  # It must never connect by itself, around the address check.
        self._http.sock = self._wire

    @property
    def reusable(self) -> bool:
        return self._http.sock is not None

    def is_quiet(self) -> bool:
        """False once the server has closed an idle connection, or written to it unasked."""
        try:
            self._wire.sock.settimeout(0)
            self._wire.sock.recv(1)
        except OSError as error:
            return isinstance(error, BlockingIOError | ssl.SSLWantReadError)
        return False

    def close(self) -> None:
        self._wire.sock.close()

    def exchange(
        self,
        method: str,
        target: str,
        headers: Mapping[str, Any],
        body: bytes | None,
        deadline: float,
    ) -> Response:
        self._wire.deadline = deadline
        try:
            self._http.request(method, target, body, headers, preload_content=False)
            with _interrupt_at(deadline) if self._origin.secure else contextlib.nullcontext():
                self._wire.transmit()
                return self._receive(method)
        except DecodeError:
            problem, transient = "sent a reply that could not be decompressed", False
        except (OSError, ValueError, HTTPError, http.client.HTTPException) as error:
            late = isinstance(error, TimeoutError) or isinstance(error.__cause__, TimeoutError)
            problem = "did not answer in time" if late else "did not send a whole HTTP reply"
            transient = True
        raise OutboundError(f"{self._origin.host} {problem}.", sent=True, transient=transient)

    def _receive(self, method: str) -> Response:
        # urllib3's own getresponse logs the whole URL, secrets included, if a header is malformed.
        raw = http.client.HTTPConnection.getresponse(self._http)
        reply = HTTPResponse(
            raw,
            status=raw.status,
            request_method=method,
            preload_content=False,
            headers=HTTPHeaderDict(raw.getheaders()),
        )
        chunks: list[bytes] = []
        size = 0
        if (reply.length_remaining or 0) <= MAX_UPSTREAM_BYTES:
            while size <= MAX_UPSTREAM_BYTES:
                chunk = reply.read(CHUNK_BYTES)
                if not chunk:
                    return Response(reply.status, reply.headers, b"".join(chunks))
                chunks.append(chunk)
                size += len(chunk)
        raise OutboundError(
            f"{self._origin.host} sent a reply over {MAX_UPSTREAM_BYTES // MIB} MiB. "
            "Ask it for less.",
            sent=True,
        )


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

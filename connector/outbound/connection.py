"""One of urllib3's connections, to an address chosen beforehand, and one exchange on it."""

import http.client
import socket
import ssl
import time
from collections.abc import Mapping
from typing import Any

from urllib3 import HTTPResponse
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError

from connector.outbound.deadlines import Watchdog, remaining
from connector.outbound.messages import Endpoint, OutboundError
from connector.outbound.replies import BadReply, StrictReply, read_body

FAILURES = (OSError, ValueError, http.client.HTTPException, HTTPError, BadReply)
PROXY_WANTS_PASSWORD = 407


class Plain(HTTPConnection):
    """It runs on the socket that it is given, so a name cannot resolve anew after its check."""

    response_class = StrictReply
    auto_open = 0
    given: socket.socket

    def _new_conn(self) -> socket.socket:
        return self.given


class Secure(Plain, HTTPSConnection):
    pass


class SecureToProxy(Plain):
    """Plain HTTP, by way of a proxy that is itself reached over TLS."""

    def __init__(self, host: str, port: int, tls: ssl.SSLContext) -> None:
        super().__init__(host, port, timeout=None)
        self._tls = tls

    def _new_conn(self) -> socket.socket:
        return self._tls.wrap_socket(self.given, server_hostname=self.host)


class Connection:
    """`forwarding` holds the headers for a proxy that is given whole requests, not a tunnel."""

    def __init__(
        self,
        endpoint: Endpoint,
        wire: Plain,
        watchdog: Watchdog,
        forwarding: Mapping[str, str] | None,
    ) -> None:
        self.idle_since = 0.0
        self.reusable = False
        self._endpoint = endpoint
        self._wire = wire
        self._watchdog = watchdog
        self._forwarding = forwarding

    def connect(self, address: str, deadline: float) -> None:
        self._wire.given = sock = socket.socket(
            socket.AF_INET6 if ":" in address else socket.AF_INET
        )
        try:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sock.settimeout(remaining(deadline))
            sock.connect((address, self._wire.port))
            # A copy is watched, because TLS takes the original over.
            with sock.dup() as copy, self._watchdog.until(deadline, copy):
                self._wire.connect()
        except BaseException:
            sock.close()
            self.close()
            raise

    def is_quiet(self) -> bool:
        """False once the server has closed an idle connection, or written to it unasked."""
        try:
            self._wire.sock.settimeout(0)
            self._wire.sock.recv(1)
        except OSError as error:
            return isinstance(error, BlockingIOError | ssl.SSLWantReadError)
        return False

    def close(self) -> None:
        self._wire.close()

    def exchange(
        self, method: str, target: str, headers: dict[str, Any], body: Any, deadline: float
    ) -> tuple[HTTPResponse, bytes]:
        forwarded = self._forwarding is not None
        if self._forwarding is not None:
            target, headers = (
                f"http://{self._endpoint.authority}{target}",
                {**headers, **self._forwarding},
            )
        sent = False
        try:
            with self._watchdog.until(deadline, self._wire.sock):
                sent = True
                sent_whole = self._send(method, target, headers, body)
                reply = self._wire.getresponse()
                try:
                    content = read_body(reply)
                finally:
                    reply.close()
            if reply.length_remaining is None and not reply.chunked:
                remaining(deadline)  # The end of the stream may have been the deadline's doing.
        except FAILURES as error:
            raise self._failure(error, deadline, sent) from None
        if forwarded and reply.status == PROXY_WANTS_PASSWORD:
            raise proxy_refusal(self._endpoint, reply.status)
        # Some proxies close after one reply without saying so, which would lose the next request.
        self.reusable = sent_whole and not forwarded and not self._wire.is_closed
        return reply, content

    def _send(self, method: str, target: str, headers: Mapping[str, Any], body: Any) -> bool:
        try:
            self._wire.request(method, target, body or None, headers, preload_content=False)
        except (ConnectionError, ssl.SSLEOFError):
            return False  # A server may refuse a request before reading it all. Its reply counts.
        return True

    def _failure(self, error: Exception, deadline: float, sent: bool) -> OutboundError:
        late = is_late(error, deadline)
        if isinstance(error, BadReply) and not late:
            return OutboundError(f"{self._endpoint.host} {error}.", sent=True)
        problem = "did not answer in time" if late else "did not send a whole HTTP reply"
        return OutboundError(f"{self._endpoint.host} {problem}.", sent=sent, transient=True)


def is_late(error: Exception, deadline: float) -> bool:
    timed_out = isinstance(error, TimeoutError) or isinstance(error.__cause__, TimeoutError)
    return timed_out or time.monotonic() >= deadline


def proxy_refusal(endpoint: Endpoint, status: int) -> OutboundError:
    transient = status >= 500 or status in (408, 429)
    advice = "" if transient else " Check its user name, password and rules."
    return OutboundError(
        f"The proxy did not connect to {endpoint.host}: it answered {status}.{advice}",
        transient=transient,
    )

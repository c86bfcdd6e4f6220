"""The one HTTP client. It never retries, keeps no cookies and takes no proxy."""

import base64
import re
import ssl
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import unquote_to_bytes, urljoin

import certifi
from urllib3.util import parse_url

from connector.outbound.addresses import Guard, resolve
from connector.outbound.connection import Connection, connect
from connector.outbound.messages import Origin, OutboundError, Response
from connector.outbound.pool import LONGEST_IDLE_SECONDS, Pool

__all__ = ["Client", "OutboundError", "Response"]

READS = ("GET", "HEAD")
REDIRECTS = (301, 302, 303, 307, 308)
MOST_REDIRECTS = 5
CHECK_SECONDS = 3.0
# A write on a connection that the server is just closing would end as unknown. Common servers
# keep an idle one for two seconds or more.
WRITE_IDLE_SECONDS = 1.0

TOKEN = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
BAD_HOST = re.compile(r"[\x00-\x20\x7f]")
FRAMING = ("content-length", "transfer-encoding")
DEFAULT_HEADERS = {
    "user-agent": ("User-Agent", "voice-connector"),
    "accept": ("Accept", "*/*"),
    "accept-encoding": ("Accept-Encoding", "gzip"),
}


@dataclass(frozen=True, slots=True)
class _Request:
    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes | None
    trusted: bool


class Client:
    """Safe to share between threads, or between greenlets."""

    def __init__(self, allow_hosts: Sequence[str] = (), *, ca_file: str | None = None) -> None:
        self._guard = Guard(allow_hosts)
        self._ca_file = ca_file
        self._pool = Pool()

    def send(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        timeout: float,
        trusted: bool = False,
    ) -> Response:
        """`timeout` bounds the whole exchange. `trusted` is for URLs that the operator wrote."""
        deadline = time.monotonic() + timeout
        request = _Request(method.upper(), url, headers or {}, body, trusted)
        response = self._exchange(request, deadline)
        if trusted and response.status in REDIRECTS:
            try:
                return self._follow(request, response, deadline)
            except OutboundError as error:
                error.sent = True  # The first request arrived, whatever became of the later ones.
                raise
        return response

    def check_url(self, url: str) -> None:
        """Refuses early what `send` would refuse. A name that does not resolve yet may pass."""
        origin, _, _ = _locate(url)
        try:
            addresses = resolve(origin.host, CHECK_SECONDS)
        except OutboundError:
            return
        self._guard.permitted(origin, addresses)

    def close(self) -> None:
        self._pool.close_idle(0)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self._ca_file or certifi.where())

    def _follow(self, request: _Request, response: Response, deadline: float) -> Response:
        for _ in range(MOST_REDIRECTS):
            following = _redirected(request, response)
            if following is None:
                break
            request, response = following, self._exchange(following, deadline)
        return response

    def _exchange(self, request: _Request, deadline: float) -> Response:
        origin, target, credentials = _locate(request.url)
        if not TOKEN.fullmatch(request.method):
            raise OutboundError("The HTTP method is not valid. Use one such as GET or POST.")
        message = _encoded(request, origin, target, credentials)
        if deadline <= time.monotonic():
            raise OutboundError(f"No time was left to call {origin.host}.", transient=True)

        key = (origin, request.trusted)
        idle_seconds = LONGEST_IDLE_SECONDS if request.method in READS else WRITE_IDLE_SECONDS
        connection = self._pool.take(key, idle_seconds) or self._open(origin, request, deadline)
        try:
            response = connection.exchange(message, deadline, head_only=request.method == "HEAD")
        except BaseException:
            connection.close()
            raise
        if connection.reusable:
            self._pool.give(key, connection)
        else:
            connection.close()
        return response

    def _open(self, origin: Origin, request: _Request, deadline: float) -> Connection:
        addresses = resolve(origin.host, max(0.0, deadline - time.monotonic()))
        if not request.trusted:
            addresses = self._guard.permitted(origin, addresses)
        return connect(origin, addresses, self._tls if origin.secure else None, deadline)


def _locate(url: str) -> tuple[Origin, str, str | None]:
    """The URL's origin, its path with the query, and any `user:password`."""
    try:
        parts = parse_url(url.strip())
    except ValueError:
        raise OutboundError("The URL cannot be read. Check its host and port.") from None
    if parts.scheme not in ("http", "https") or not parts.host or BAD_HOST.search(parts.host):
        raise OutboundError("The URL must start with https:// or http:// and a host name.")
    secure = parts.scheme == "https"
    port = (443 if secure else 80) if parts.port is None else parts.port
    return Origin(secure, parts.host.strip("[]"), port), parts.request_uri, parts.auth


def _encoded(request: _Request, origin: Origin, target: str, credentials: str | None) -> bytes:
    fields = {"host": ("Host", origin.authority), **DEFAULT_HEADERS}
    if credentials:
        pair = unquote_to_bytes(credentials if ":" in credentials else f"{credentials}:")
        fields["authorization"] = ("Authorization", f"Basic {base64.b64encode(pair).decode()}")
    for name, value in request.headers.items():
        if not TOKEN.fullmatch(name):
            raise OutboundError("A header's name is not valid. Use letters, digits and hyphens.")
        if CONTROL.search(value):
            raise OutboundError(f"The header {name} holds a line break or a control character.")
        if name.lower() not in FRAMING:
            fields[name.lower()] = (name, value)
    body = request.body or b""
    if body or request.method not in READS:
        fields["content-length"] = ("Content-Length", str(len(body)))
    lines = "".join([f"{name}: {value}\r\n" for name, value in fields.values()])
    return f"{request.method} {target} HTTP/1.1\r\n{lines}\r\n".encode() + body


def _redirected(request: _Request, response: Response) -> _Request | None:
    """The request that follows a redirect, if following it is safe."""
    if response.status not in REDIRECTS or "Location" not in response.headers:
        return None
    try:
        url = urljoin(request.url, response.headers["Location"])
        old, new = _locate(request.url)[0], _locate(url)[0]
    except (OutboundError, ValueError):
        return None
    upgraded = old == (False, new.host, 80) and new == (True, old.host, 443)
    if new == old or upgraded:
        # Only 307 and 308 say that a write was not carried out. After any other, a GET of some
        # login page could pass for its success.
        repeatable = request.method in READS or response.status in (307, 308)
        return replace(request, url=url) if repeatable else None
    if request.method not in READS or (old.secure and not new.secure):
        return None
    # The operator did not name this host, so it gets no header of theirs and no trust.
    return _Request(request.method, url, {}, None, trusted=False)

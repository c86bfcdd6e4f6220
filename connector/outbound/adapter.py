"""The requests adapter through which all outbound HTTP goes. It never retries."""

import io
import re
import time
from collections.abc import Callable
from typing import Any

import requests
from requests.adapters import BaseAdapter
from requests.structures import CaseInsensitiveDict

from connector.outbound.addresses import Guard
from connector.outbound.messages import READS, Endpoint, OutboundError, basic_authorization, locate
from connector.outbound.network import Network

DEFAULT_SECONDS = 30.0

TOKEN = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
FRAMING = ("content-length", "transfer-encoding")
DEFAULT_HEADERS = {
    "user-agent": ("User-Agent", b"voice-connector"),
    "accept": ("Accept", b"*/*"),
    "accept-encoding": ("Accept-Encoding", b"gzip"),
}


class Adapter(BaseAdapter):
    """Reaches what `guard` permits, or anything when there is none. It raises `OutboundError`."""

    def __init__(
        self,
        network: Network,
        guard: Guard | None,
        on_reached: Callable[[tuple[Endpoint, Guard | None]], None] | None = None,
    ) -> None:
        super().__init__()
        self._on_reached = on_reached
        self._network = network
        self._guard = guard

    def send(
        self,
        request: requests.PreparedRequest,
        stream: bool = False,
        timeout: Any = None,
        verify: Any = True,
        cert: Any = None,
        proxies: Any = None,
    ) -> requests.Response:
        """`timeout` is one number, for the whole exchange. Other options are the network's."""
        seconds = DEFAULT_SECONDS if timeout is None else timeout
        ends = time.monotonic() + seconds
        method, url = request.method or "", request.url or ""
        endpoint, target, credentials = locate(url)
        if not TOKEN.fullmatch(method):
            raise OutboundError("The HTTP method is not valid. Use one such as GET or POST.")
        headers = _headers(request, endpoint, credentials)
        if seconds <= 0:
            raise OutboundError(f"No time was left to call {endpoint.host}.", transient=True)

        pool, key = self._network.pool, (endpoint, self._guard)
        idle = pool.take(key, to_write=method not in READS)
        connection = idle or self._network.open(endpoint, self._guard, ends)
        try:
            reply, body = connection.exchange(method, target, headers, request.body, ends)
        except BaseException:
            connection.close()
            raise
        if self._on_reached:
            self._on_reached(key)
        if connection.reusable:
            pool.give(key, connection)
        else:
            connection.close()

        response = requests.Response()
        response.status_code, response.reason = reply.status, reply.reason or ""
        response.headers = CaseInsensitiveDict(reply.headers.itermerged())
        response.url, response.request, response.raw = url, request, io.BytesIO(body)
        return response

    def close(self) -> None:
        """A session calls this when it ends. The connections are the network's, and stay."""


def _headers(
    request: requests.PreparedRequest, endpoint: Endpoint, credentials: str | None
) -> dict[str, bytes]:
    fields = {"host": ("Host", endpoint.authority.encode()), **DEFAULT_HEADERS}
    if credentials:
        fields["authorization"] = ("Authorization", basic_authorization(credentials).encode())
    for name, given in request.headers.items():
        value = given.decode() if isinstance(given, bytes) else given
        if not TOKEN.fullmatch(name):
            raise OutboundError("A header's name is not valid. Use letters, digits and hyphens.")
        if CONTROL.search(value):
            raise OutboundError(f"The header {name} holds a line break or a control character.")
        if name.lower() not in FRAMING:
            fields[name.lower()] = (name, value.encode())
    return dict(fields.values())

"""How this process reaches a host: directly or by the environment's proxy, and whom TLS trusts."""

import os
import re
import ssl
import time
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import certifi
from requests.utils import get_environ_proxies, select_proxy
from urllib3.connection import ProxyConfig

from connector.outbound.addresses import Guard, resolve
from connector.outbound.connection import (
    FAILURES,
    Connection,
    Plain,
    Secure,
    SecureToProxy,
    is_late,
    proxy_refusal,
)
from connector.outbound.deadlines import Watchdog
from connector.outbound.messages import (
    Endpoint,
    OutboundError,
    basic_authorization,
    bracketed,
    locate,
)
from connector.outbound.pool import Pool

AUTHORITY_SETTINGS = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
TUNNEL_REFUSED = re.compile(r"Tunnel connection failed: (\d+)")


class Proxy(NamedTuple):
    endpoint: Endpoint
    headers: dict[str, str]


class Route(NamedTuple):
    address: str  # Where the socket goes: to the host, or to its proxy.
    proxy: Proxy | None = None
    tunnel: str | None = None  # What the proxy is to connect to. With none, it forwards requests.


class Network:
    """One serves a whole process."""

    def __init__(self) -> None:
        self.pool = Pool()
        self._watchdog = Watchdog()
        self._proxy_for = lru_cache(maxsize=1024)(_proxy_for)

    def open(self, endpoint: Endpoint, guard: Guard | None, deadline: float) -> Connection:
        """A new connection. Whatever this raises, no request was sent."""
        routes = self._routes(endpoint, guard, deadline)
        while True:
            route = routes.pop(0)
            # Half the time is kept back, so that one dead address does not hide the others.
            ends = (time.monotonic() + deadline) / 2 if routes else deadline
            try:
                return self._connect(endpoint, route, ends)
            except FAILURES as error:
                if not routes or isinstance(error, ssl.SSLCertVerificationError):
                    raise _unreachable(endpoint, route, error, ends) from None

    def _routes(self, endpoint: Endpoint, guard: Guard | None, deadline: float) -> list[Route]:
        proxy = self._proxy_for(endpoint)
        if proxy is None:
            return [Route(address) for address in _addresses(endpoint, guard, deadline)]
        checked = guard and not guard.names(endpoint)
        hosts = _addresses(endpoint, guard, deadline) if checked else [endpoint.host]
        # The proxy is given the address that was checked: the name could resolve otherwise for it.
        # Only a tunnel can go to an address and still show the server its name.
        tunnelled = endpoint.secure or list(hosts) != [endpoint.host]
        return [
            Route(address, proxy, host if tunnelled else None)
            for host in hosts
            for address in _addresses(proxy.endpoint, None, deadline)
        ]

    def _connect(self, endpoint: Endpoint, route: Route, deadline: float) -> Connection:
        proxy = route.proxy
        peer = proxy.endpoint if proxy else endpoint
        wire: Plain
        if endpoint.secure:
            wire = Secure(
                peer.host,
                peer.port,
                timeout=None,
                ssl_context=self._tls,
                server_hostname=endpoint.host,
                proxy_config=ProxyConfig(self._tls, False, None, None),
            )
        elif peer.secure:
            wire = SecureToProxy(peer.host, peer.port, self._tls)
        else:
            wire = Plain(peer.host, peer.port, timeout=None)
        if proxy and route.tunnel:
            host = bracketed(route.tunnel)
            headers = {"Host": f"{host}:{endpoint.port}", **proxy.headers}
            wire.set_tunnel(host, endpoint.port, headers, "https" if peer.secure else "http")
        forwarding = proxy.headers if proxy and not route.tunnel else None
        connection = Connection(endpoint, wire, self._watchdog, forwarding)
        connection.connect(route.address, deadline)
        return connection

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        """The public authorities, and those that the environment adds."""
        context = ssl.create_default_context(cafile=certifi.where())
        settings = {os.environ[name]: name for name in AUTHORITY_SETTINGS if os.environ.get(name)}
        for path, name in settings.items():
            try:
                context.load_verify_locations(*((None, path) if Path(path).is_dir() else (path,)))
            except OSError:
                raise OutboundError(f"{name} must name a file of PEM certificates.") from None
        return context


def _addresses(endpoint: Endpoint, guard: Guard | None, deadline: float) -> Sequence[str]:
    addresses = resolve(endpoint.host, max(0.0, deadline - time.monotonic()))
    return guard.permitted(endpoint, addresses) if guard else addresses


def _proxy_for(endpoint: Endpoint) -> Proxy | None:
    url = endpoint.url
    try:
        setting = select_proxy(url, get_environ_proxies(url))
        if not setting:
            return None
        proxy, _, credentials = locate(setting if "://" in setting else f"http://{setting}")
    except (OutboundError, ValueError):
        raise OutboundError(
            "HTTP_PROXY, HTTPS_PROXY and ALL_PROXY must look like http://user:password@host:port."
        ) from None
    headers = {"Proxy-Authorization": basic_authorization(credentials)} if credentials else {}
    return Proxy(proxy, headers)


def _unreachable(
    endpoint: Endpoint, route: Route, error: Exception, deadline: float
) -> OutboundError:
    if refused := TUNNEL_REFUSED.match(str(error)):
        return proxy_refusal(endpoint, int(refused[1]))
    untrusted = isinstance(error, ssl.SSLCertVerificationError)
    if isinstance(error, ssl.SSLCertVerificationError):
        reason = f"its certificate is not trusted ({error.verify_message})"
    elif is_late(error, deadline):
        reason = "it did not answer in time"
    elif isinstance(error, ssl.SSLError | ValueError):
        reason = "the TLS handshake failed. Check that it serves https"
    else:
        reason = (getattr(error, "strerror", None) or "the network failed").lower()
    way = " through the proxy" if route.proxy else ""
    return OutboundError(
        f"Could not connect to {endpoint.host}{way}: {reason}.", transient=not untrusted
    )

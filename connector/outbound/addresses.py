"""Resolves host names, and decides which addresses an untrusted URL may reach."""

import queue
import socket
import threading
import time
from collections.abc import Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from connector.outbound.messages import Endpoint, OutboundError

CACHE_SECONDS = 10
NAT64 = IPv6Network("64:ff9b::/96")
GLOBAL_UNICAST = IPv6Network("2000::/3")
# Protocol assignments, which older Pythons call global, and Azure's address for its own host.
INTERNAL = (IPv4Network("192.0.0.0/24"), IPv4Network("168.63.129.16/32"))


def is_public(text: str) -> bool:
    address = _unwrapped(text)
    if isinstance(address, IPv6Address):
        return address.is_global and address in GLOBAL_UNICAST and not address.sixtofour
    internal = address.is_multicast or any(address in network for network in INTERNAL)
    return address.is_global and not internal


def _unwrapped(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text)
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in NAT64):
        return IPv4Address(address.packed[-4:])
    return address


class Guard:
    """Lets through public addresses, and the names, addresses and networks it is given."""

    def __init__(self, allow_hosts: Sequence[str]) -> None:
        self._rules = frozenset(allow_hosts)
        self._names: set[str] = set()
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in allow_hosts:
            name = entry.strip().lower().replace("[", "").replace("]", "")
            try:
                self._networks.append(ip_network(entry.strip().strip("[]"), strict=False))
            except ValueError:
                self._names.add(name.rstrip("."))

    def __eq__(self, other: object) -> bool:
        """Workspaces with the same rules share idle connections."""
        return isinstance(other, Guard) and self._rules == other._rules

    def __hash__(self) -> int:
        return hash(self._rules)

    def names(self, endpoint: Endpoint) -> bool:
        """Whether the host is allowed by name, whatever address it has."""
        host = endpoint.host.rstrip(".")
        return host in self._names or f"{host}:{endpoint.port}" in self._names

    def permitted(self, endpoint: Endpoint, addresses: Sequence[str]) -> Sequence[str]:
        if self.names(endpoint):
            return addresses
        allowed = [address for address in addresses if self._allows(address, endpoint.port)]
        if not allowed:
            raise OutboundError(
                f"{endpoint.host} is a private address. "
                "An operator can allow it under Settings in the console (or, for the workspace "
                "default, in CONNECTOR_ALLOW_HOSTS)."
            )
        return allowed

    def _allows(self, address: str, port: int) -> bool:
        return (
            is_public(address)
            or f"{address}:{port}" in self._names
            or any(_unwrapped(address) in network for network in self._networks)
        )


def resolve(host: str, timeout: float) -> Sequence[str]:
    try:
        return [str(ip_address(host))]
    except ValueError:
        pass
    # The system's resolver takes no timeout, so it runs where it can be left behind.
    found: queue.Queue[Sequence[str]] = queue.Queue()

    def look_up() -> None:
        try:
            found.put(_addresses(host, int(time.monotonic() / CACHE_SECONDS)))
        except (OSError, ValueError):
            found.put(())

    threading.Thread(target=look_up, daemon=True).start()
    try:
        addresses = found.get(timeout=timeout)
    except queue.Empty:
        raise OutboundError(f"Looking up {host} took too long.", transient=True) from None
    if not addresses:
        raise OutboundError(f"{host} could not be found. Check its spelling.", transient=True)
    return addresses


@lru_cache(maxsize=512)
def _addresses(host: str, period: int) -> Sequence[str]:
    """`period` only makes the cache's entries expire."""
    records = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return tuple(dict.fromkeys(str(record[4][0]) for record in records))

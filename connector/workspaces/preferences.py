"""Reads a workspace's settings as a person types them. Each mistake is a `RequestError`."""

import functools
import re
import zoneinfo
from collections.abc import Iterable
from ipaddress import ip_network
from typing import Any

import phonenumbers

from connector.model import RequestError

MOST_HOSTS = 100
MOST_DAYS = 3650
HOST = re.compile(r"([a-z0-9_][a-z0-9_.-]{0,252}|\[[0-9a-f:.]+\])(:[0-9]{1,5})?")


def invalid(message: str) -> RequestError:
    return RequestError(422, "invalid", message)


def read_preferences(**typed: Any) -> dict[str, Any]:
    """Values for a `Profile`. None is left out, and a blank stands for the deployment's own."""
    readers: dict[str, Any] = {
        "timezone": _timezone,
        "region": _region,
        "history_days": _days,
        "allow_hosts": _hosts,
    }
    return {name: readers[name](value) for name, value in typed.items() if value is not None}


@functools.cache
def timezones() -> dict[str, str]:
    """By their names in lower case."""
    return {name.lower(): name for name in sorted(zoneinfo.available_timezones() - {"localtime"})}


def _timezone(typed: str) -> str | None:
    name = typed.strip().replace(" ", "_").lower()
    if name and name not in timezones():
        raise invalid(f"{typed[:80]!r} is not a time zone. Use a name such as America/Chicago.")
    return timezones().get(name)


def _region(typed: str) -> str | None:
    code = typed.strip().upper()
    if code and code not in phonenumbers.SUPPORTED_REGIONS:
        raise invalid(f"{typed[:80]!r} is not a region. Use a country code such as US or GB.")
    return code or None


def _days(typed: str) -> float | None:
    if not (days := typed.strip()):
        return None
    if not re.fullmatch("[0-9]{1,4}", days) or not 1 <= int(days) <= MOST_DAYS:
        raise invalid(f"History is kept for a whole number of days, from 1 to {MOST_DAYS}.")
    return int(days)


def _hosts(typed: Iterable[str]) -> tuple[str, ...]:
    hosts = dict.fromkeys(" ".join(typed).replace(",", " ").lower().split())
    if len(hosts) > MOST_HOSTS:
        raise invalid(f"Allow at most {MOST_HOSTS} hosts. A network such as 10.1.0.0/16 is one.")
    for host in hosts:
        try:
            HOST.fullmatch(host) or ip_network(host, strict=False)
        except ValueError:
            raise invalid(
                f"{host[:80]!r} is not a host. Leave out https:// and any path, as in "
                "crm.internal, 10.0.0.5:8080 or 10.1.0.0/16."
            ) from None
    return tuple(hosts)

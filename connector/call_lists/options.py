"""The checks on a list's settings, when it is made and when it is changed."""

from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
from sqlalchemy import Row

from connector.calls.hours import read_calling_hours
from connector.calls.orders import invalid, short_text
from connector.database.rows import storable

USUAL_HOURS = "Mon-Fri 10:00-17:00"
USUAL_ATTEMPTS = 3
USUAL_RETRY_MINUTES = 24 * 60
RANGES = {"at_once": (1, 1000), "attempts": (1, 10), "retry_minutes": (0, 30 * 24 * 60)}


def checked_options(
    name: str, calling_hours: str | None, **numbers: float | None
) -> dict[str, Any]:
    """As the list's columns."""
    if not (title := storable(short_text(name, "name"))):
        raise invalid("`name` is blank. Give the list a name.")
    for field, value in numbers.items():
        least, most = RANGES[field]
        if value is not None and not least <= value <= most:
            raise invalid(f"`{field}` must be from {least} to {most:,}.")
    hours = short_text(calling_hours, "calling_hours") or USUAL_HOURS
    read_calling_hours(hours)
    return {"name": title, "calling_hours": hours, **numbers}


def opening(calling_hours: str, zones: str, earliest: datetime) -> datetime | None:
    """The first moment at which contacts with these `zones` may be rung, if there is one."""
    hours = read_calling_hours(calling_hours)
    return hours.next_opening(earliest, [ZoneInfo(zone) for zone in zones.split()])


def require_reachable(call_list: Row[Any], calling_hours: str) -> None:
    """New hours must suit the contacts that the list already has."""
    if read_calling_hours(calling_hours).always:
        return
    for zones in msgspec.json.decode(call_list.zones):
        if not zones:
            raise invalid(
                "`calling_hours` cannot be limited now: the contacts were added for any hour, so "
                "their time zones are not known. Make a new list."
            )
        if not opening(calling_hours, zones, datetime.now(UTC)):
            raise invalid(
                "`calling_hours` would never hold for some contacts, whose numbers could be in "
                f"{len(zones.split())} time zones. Give longer hours."
            )

"""What an operator does with workspaces, for the console and the commands alike."""

import contextlib
from collections import Counter
from dataclasses import dataclass
from typing import Any

from msgspec import structs
from sqlalchemy import Connection, case, func, select, text

from connector.admin.transfer import copy_definitions
from connector.database.tables import deliveries, has_status, runs
from connector.logs import log
from connector.model import RunStatus
from connector.process import Process
from connector.redis.connection import RedisUnavailable
from connector.workspaces.preferences import invalid

# A run that needs a person, and neither failed nor is unknown, is one that the caller never heard.
NEEDS = {status.value: status.value for status in (RunStatus.UNKNOWN, RunStatus.FAILED)}


@dataclass(frozen=True, slots=True)
class Client:
    name: str
    paused: bool
    timezone: str
    needs: Counter[str]  # Of unknown, failed, unheard, undelivered, broken and connection.


def add_workspace(
    process: Process, name: str, author: str, copy_of: str | None = None, **values: Any
) -> list[str]:
    """Returns what must be mended in the copy. `values` are those of `Profile`."""
    source = process.host(copy_of) if copy_of else None
    process.hosts.registry.add(name, **values)
    log("workspace.added", workspace=name)
    host = process.host(name)
    return copy_definitions(source, host, author) if source else []


def change_workspace(process: Process, name: str, **values: Any) -> None:
    process.hosts.registry.update(name, lambda profile: structs.replace(profile, **values))
    process.hosts.refresh()
    log("workspace.changed", workspace=name, changed=list(values))


def remove_workspace(process: Process, name: str, typed_name: str) -> None:
    if typed_name.strip() != name:
        raise invalid(f"To remove it, type its name: {name}. Nothing was removed.")
    process.hosts.registry.remove(name)
    process.hosts.refresh()
    log("workspace.removed", workspace=name)


def clients(process: Process) -> list[Client]:
    """Those that need a person come first. It takes three SQL queries, however many there are."""
    profiles = process.hosts.registry.all()
    needs = process.database.read(_needs)
    for host in process.hosts.loaded():
        own = needs.setdefault(host.workspace, Counter())
        own["broken"] = len(host.library.problems) - len(host.connections.broken)
        with contextlib.suppress(RedisUnavailable):
            own["connection"] = len(host.connections.problems())
    zone = process.settings.timezone
    found = (
        Client(name, profile.paused, profile.timezone or zone, +needs.get(name, Counter()))
        for name, profile in profiles.items()
    )
    return sorted(found, key=lambda client: (not client.needs["unknown"], not client.needs))


def _needs(connection: Connection) -> dict[str, Counter[str]]:
    needs: dict[str, Counter[str]] = {}
    need = case(NEEDS, value=runs.c.status, else_="unheard").label("need")
    # Written as its partial index is, or SQLite would read every run.
    waiting = select(runs.c.workspace, need, func.count()).where(text("needs_person"))
    for name, kind, count in connection.execute(waiting.group_by(runs.c.workspace, "need")):
        needs.setdefault(name, Counter())[kind] = count
    dead = select(deliveries.c.workspace, func.count()).where(has_status("dead"))
    for name, count in connection.execute(dead.group_by(deliveries.c.workspace)):
        needs.setdefault(name, Counter())["undelivered"] = count
    return needs

"""What an operator does with workspaces, for the console and the commands alike."""

import contextlib
from dataclasses import dataclass
from typing import Any

from msgspec import structs

from connector.admin.transfer import copy_definitions
from connector.inbox.kind import Kind
from connector.inbox.registry import counts
from connector.inbox.runs import UNKNOWN
from connector.logs import log
from connector.model import RequestError
from connector.process import Process
from connector.workspaces.preferences import invalid


@dataclass(frozen=True, slots=True)
class Client:
    name: str
    paused: bool
    timezone: str
    needs: dict[Kind, int]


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
    """Each with the counts of its own inbox. Those that need a person come first."""
    zone = process.settings.timezone
    found = []
    for name, profile in process.hosts.registry.all().items():
        with contextlib.suppress(RequestError):  # It has just been removed.
            needs = counts(process.host(name))
            found.append(Client(name, profile.paused, profile.timezone or zone, needs))
    return sorted(found, key=lambda client: (UNKNOWN not in client.needs, not client.needs))

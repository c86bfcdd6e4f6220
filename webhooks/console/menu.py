"""The navigation and the workspace switcher. A view joins the navigation with `@in_menu`."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

from flask import current_app, request, url_for

from connector.workspaces.people import Role
from webhooks.console.addresses import console_url
from webhooks.console.rules import View, current_person, may, rule_of
from webhooks.context import current_process


@dataclass(frozen=True, slots=True)
class Group:
    title: str
    folds: bool = False  # Seldom needed, so it is open only on its own pages.


GROUPS = (Group(""), Group("Build"), Group("Manage", folds=True))


@dataclass(frozen=True, slots=True)
class Entry:
    label: str
    icon: str
    position: int
    also: tuple[str, ...] = ()
    count: Callable[[], str] | None = None  # Shown beside the label, unless it is empty.

    @property
    def group(self) -> Group:
        return GROUPS[self.position // 100]


def in_menu(
    label: str,
    icon: str,
    position: int,
    also: tuple[str, ...] = (),
    count: Callable[[], str] | None = None,
) -> Callable[[View], View]:
    """Each hundred of `position` is one of `GROUPS`. The first is for daily work.

    The entry is marked on every page of the view's blueprint, and of those named in `also`.
    """

    def mark(view: View) -> View:
        vars(view)["entry"] = Entry(label, icon, position, also, count)
        return view

    return mark


def menu() -> dict[str, Entry]:
    """The entries that the visitor may open, in order, by endpoint."""
    entries = [
        (endpoint, entry)
        for endpoint, view in current_app.view_functions.items()
        if (entry := getattr(view, "entry", None)) and (rule := rule_of(endpoint)) and may(rule)
    ]
    return dict(sorted(entries, key=lambda pair: pair[1].position))


def in_groups(entries: dict[str, Entry]) -> dict[Group, dict[str, Entry]]:
    grouped = groupby(entries.items(), key=lambda pair: pair[1].group)
    return {group: dict(pairs) for group, pairs in grouped}


def open_entry(entries: dict[str, Entry]) -> str | None:
    if request.endpoint in entries:
        return request.endpoint
    for endpoint, entry in entries.items():
        if request.blueprint in (endpoint.partition(".")[0], *entry.also):
            return endpoint
    return None


def switcher(endpoint: str | None) -> dict[str, str]:
    """The visitor's workspaces. Each leads to `endpoint`, where their role allows it."""
    access = current_person().access
    names = list(access.roles)
    if access.is_operator:
        names = [host.workspace for host in current_process().hosts.loaded()]
    if endpoint is None:
        return {name: console_url(name) for name in sorted(names)}
    page, needed = url_for(endpoint).removeprefix(request.script_root), rule_of(endpoint)

    def link(name: str) -> str:
        role = access.role_in(name)
        return console_url(name, page if role and needed and role.covers(Role(needed)) else "/")

    return {name: link(name) for name in sorted(names)}

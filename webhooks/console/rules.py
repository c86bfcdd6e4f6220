"""Who may open a view. Each states its rule under its route, and one with none is refused.

@blueprint.get("/calls")
@allow(Rule.VIEWER)
def index() -> str: ...
"""

from collections.abc import Callable
from enum import StrEnum
from typing import TypeVar

from flask import current_app, g

from connector.workspaces.people import Person, Role

View = TypeVar("View", bound=Callable[..., object])


class Rule(StrEnum):
    OPEN = "open"  # Anyone at all.
    SIGNED_IN = "signed_in"  # Anyone's own affairs. The view must not use the workspace.
    VIEWER = "viewer"  # For reading only: a POST to it needs an editor.
    EDITOR = "editor"
    OPERATOR = "operator"


def allow(rule: Rule) -> Callable[[View], View]:
    def mark(view: View) -> View:
        vars(view)["rule"] = rule
        return view

    return mark


def rule_of(endpoint: str) -> Rule | None:
    return getattr(current_app.view_functions[endpoint], "rule", None)


def current_person() -> Person:
    """Who is signed in. Any view but an open one has someone."""
    person: Person = g.person
    return person


def may(role: str) -> bool:
    """Whether the visitor has this role, or a higher one, in the page's workspace."""
    held: Role | None = g.get("role")
    return held is not None and held.covers(Role(role))

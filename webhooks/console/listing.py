"""What the lists share: pages, and the filters of history."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from flask import render_template, request

from connector.database.paging import Page
from connector.model import RequestError
from webhooks.console.rules import may
from webhooks.context import current_host

PAGE_SIZE = 50

Item = TypeVar("Item")


def requested_page(items: Sequence[Item]) -> Page[Item]:
    """Of a list that is already in memory."""
    start = max(request.args.get("cursor", 0, type=int), 0)
    end = start + PAGE_SIZE
    return Page(list(items[start:end]), str(end) if end < len(items) else None)


def asked(name: str) -> str | None:
    return request.args.get(name, "").strip() or None


def shared_filters() -> dict[str, Any]:
    fields = {
        "search": "q",
        "since": "since",
        "until": "until",
        "agent_id": "agent",
        "tool": "tool",
    }
    return {field: asked(name) for field, name in fields.items()}


def hidden_columns() -> tuple[str, ...]:
    """These can quote a definition or an address, which a viewer may not see."""
    return () if may("editor") else ("detail", "warnings")


def history_page(template: str, read: Callable[[], Page[Any]], **values: Any) -> tuple[str, int]:
    """A filter that cannot be read is explained beside the form, which keeps what was typed."""
    try:
        page, problem, status = read(), None, 200
    except RequestError as error:
        page, problem, status = Page([], None), error.message, error.status
    tools = [tool.name for tool in current_host().catalog.all()]
    return render_template(template, page=page, problem=problem, tools=tools, **values), status

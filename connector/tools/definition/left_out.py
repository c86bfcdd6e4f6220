"""Takes typed keys out of a definition that leaves its workspace, and marks their places."""

from collections.abc import Iterator
from typing import Any

from connector.expressions.json_data import too_deep
from connector.tools.definition.errors import KeyPath, Mistake
from connector.tools.definition.written import Written

LEFT_OUT = "<key left out>"


def left_out_mistakes(written: Written) -> Iterator[Mistake]:
    """Or the mark would be sent in place of the key."""
    if not too_deep(written.source):
        for path in marked_paths(written.source):
            message = "A key was left out here. Type it again, or write {secrets.NAME}."
            yield written.mistake(path, message)


def marked_paths(value: Any, path: KeyPath = ()) -> Iterator[KeyPath]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from marked_paths(item, (*path, step))
    elif isinstance(value, str) and LEFT_OUT in value:
        yield path

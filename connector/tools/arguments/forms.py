"""Reads values as forms and no-code senders write them."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from connector.settings import MAX_NESTING

NESTED_KEY = re.compile(r"__|\]\[|\[")
UNEXPANDED = re.compile(r"\{\{[^{}\"]*\}\}|\$?\{ ?[A-Za-z_][\w.]* ?\}")


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def is_unexpanded(text: str) -> bool:
    """True for a placeholder that its sender never filled in, such as `{{customer.number}}`."""
    return UNEXPANDED.fullmatch(text) is not None


def decoded(value: Any) -> Any:
    """The list or object that a text holds as JSON. Any other value is left as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return msgspec.json.decode(value)
        except (ValueError, RecursionError):
            pass
    return value


def unflattened(fields: Mapping[str, Any], roots: Collection[str]) -> dict[str, Any]:
    """Nests `a__b`, `a[b]`, `a[0]` and `a[]` under `a`, for each `a` in `roots`."""
    nested: dict[str, Any] = {}
    others = {}
    for key, value in fields.items():
        steps = [key] if key in roots else NESTED_KEY.split(key.removesuffix("]"), MAX_NESTING)
        if len(steps) == 1 or steps[0] not in roots:
            others[key] = value
            continue
        if not steps[-1]:
            steps.pop()
            value = value if isinstance(value, list) else [value]
        holder = nested
        for step in steps[:-1]:
            if not isinstance(holder.get(step), dict):
                holder[step] = {}
            holder = holder[step]
        holder[steps[-1]] = value
    return others | {key: value for key, value in nested.items() if is_blank(others.get(key))}

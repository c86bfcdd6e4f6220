"""Turns any Python value into JSON data of bounded depth."""

import dataclasses
import math
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from connector.settings import MAX_NESTING

TOO_DEEP = "(nested too deeply)"
TOO_LONG = "(a number too long to write)"
MOST_BITS = 10_000


def whole(text: str) -> str:
    """Without halves of characters, which JSON from a program that cut an emoji can hold."""
    return text.encode(errors="replace").decode()


def jsonable(value: Any, holders: tuple[int, ...] = ()) -> Any:
    """A copy in JSON's types. What lies too deep, or holds itself, is replaced by a note."""
    kind = type(value)
    if kind is str:
        return value if value.isascii() else whole(value)
    if kind is bool or value is None:
        return value
    if kind is int:
        return value if value.bit_length() < MOST_BITS else TOO_LONG
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, str):
        return whole("".join(value))  # A subclass's own characters, as an ordinary str.
    if len(holders) >= MAX_NESTING or id(value) in holders:
        return TOO_DEEP
    inside = (*holders, id(value))
    if kind is dict or isinstance(value, Mapping):
        return {
            key if type(key) is str and key.isascii() else str(jsonable(key, inside)): jsonable(
                item, inside
            )
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [jsonable(item, inside) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((jsonable(item, inside) for item in value), key=str)
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        return {name: jsonable(getattr(value, name), inside) for name in names}
    return jsonable(msgspec.to_builtins(value, enc_hook=_described), inside)


def _described(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if isinstance(value, Collection):
        return list(value)
    return int(value) if isinstance(value, int) else f"{value}"


def too_deep(value: Any, levels: int = MAX_NESTING) -> bool:
    if not isinstance(value, dict | list | tuple):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(too_deep(item, levels - 1) for item in items)

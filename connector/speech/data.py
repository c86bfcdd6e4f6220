"""Makes a tool's data small enough to store, and fit for the model to read."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from connector.expressions.values import as_text, encode
from connector.settings import MAX_NESTING, MAX_SPOKEN_CHARACTERS

CUT = "... [cut]"
LABEL = re.compile(r"[\W_]*+(note|say|instructions?)[^\w:：]*+[:：]", re.IGNORECASE)
ROOM_FOR_REMARKS = 100
SMALLEST_SHARE = 32
MOST_SHARES = 8

Measure = Callable[[Any], int]


def one_line(text: str) -> str:
    if text.isprintable():
        return text.strip()
    return " ".join(filter(None, map(str.strip, text.splitlines())))


def shorten(text: str, limit: int = MAX_SPOKEN_CHARACTERS) -> str:
    """One line of at most `limit` characters, marked if it was cut."""
    line = one_line(text)
    return line if len(line) <= limit else line[: limit - len(CUT)] + CUT


def fit(value: Any, limit_bytes: int) -> tuple[Any, int]:
    """`value` within `limit_bytes` of JSON, and the number of items left out to get there."""
    return _fit(value, limit_bytes, _bytes, 0)


def is_empty(data: Any) -> bool:
    return not data.strip() if isinstance(data, str) else data in (None, [], {})


def describe(data: Any, omitted: int = 0) -> str:
    """The first line of a result. `omitted` counts the items that were cut before now."""
    if isinstance(data, dict | list | tuple):
        line = _structure(data, omitted)
    else:
        line = one_line("" if data is None else as_text(data)) or "The tool returned no data."
        if LABEL.match(line):
            line = f"The tool returned this text: {line}"
    return line if len(line) <= MAX_SPOKEN_CHARACTERS else shorten(line)


def _structure(data: Any, omitted: int) -> str:
    if not data and not omitted:
        return "The result is empty: " + ("no data." if isinstance(data, dict) else "no items.")
    text = as_text(data)
    room = MAX_SPOKEN_CHARACTERS - ROOM_FOR_REMARKS
    if len(text) > (room if omitted else MAX_SPOKEN_CHARACTERS):
        data, left_out = _fit(data, room, _characters, 0)
        text, omitted = as_text(data), omitted + left_out
    if omitted:
        text += f" ({omitted} more {'item was' if omitted == 1 else 'items were'} left out.)"
    return one_line(text)


def _bytes(value: Any) -> int:
    return len(encode(value))


def _characters(value: Any) -> int:
    return len(encode(value).decode())


def _fit(value: Any, limit: int, size: Measure, depth: int) -> tuple[Any, int]:
    if size(value) <= limit:
        return value, 0
    # Each level measures what is below it again, so a bound on depth keeps the time linear.
    if depth >= MAX_NESTING:
        return _fit_text("", limit, size), 1
    if isinstance(value, list | tuple):
        return _fit_list(value, limit, size, depth + 1)
    if isinstance(value, Mapping):
        return _fit_mapping(value, limit, size, depth + 1)
    return _fit_text(as_text(value), limit, size), 0


def _fit_text(text: str, limit: int, size: Measure) -> str:
    low, high = 0, min(len(text), limit)
    while low < high:
        middle = (low + high + 1) // 2
        if size(text[:middle] + CUT) <= limit:
            low = middle
        else:
            high = middle - 1
    return text[:low] + CUT if size(CUT) <= limit else ""


def _fit_list(items: Sequence[Any], limit: int, size: Measure, depth: int) -> tuple[Any, int]:
    room = limit - 1  # Brackets and commas come to one for each item, and one more.
    kept = []
    for item in items:
        room -= size(item) + 1
        if room < 0:
            break
        kept.append(item)
    if kept or not items or limit < SMALLEST_SHARE:
        return kept, len(items) - len(kept)
    first, left_out = _fit(items[0], limit - 2, size, depth)
    return [first], left_out + len(items) - 1


def _fit_mapping(
    entries: Mapping[Any, Any], limit: int, size: Measure, depth: int
) -> tuple[Any, int]:
    """Small entries stay whole, such as a total beside a long list. Large ones share the rest."""
    costs = {key: size({key: item}) - 1 for key, item in entries.items()}
    large = [key for key, cost in costs.items() if cost > limit // 4][:MOST_SHARES]
    reserved = limit // 4 if large else 0
    room = limit - 1
    kept = {}
    for key, cost in costs.items():
        if cost <= min(limit // 4, room - reserved):
            kept[key] = entries[key]
            room -= cost
    left_out = 0
    for done, key in enumerate(sorted(large, key=costs.__getitem__)):
        label = size({key: 0}) - 2
        share = room // (len(large) - done) - label
        if share >= min(SMALLEST_SHARE, costs[key] - label):
            kept[key], inside = _fit(entries[key], share, size, depth)
            room -= label + size(kept[key])
            left_out += inside
    return {key: kept[key] for key in entries if key in kept}, left_out + len(entries) - len(kept)

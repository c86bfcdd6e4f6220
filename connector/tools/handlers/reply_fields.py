"""The fields of a reply that a person can tick, and the `pick` and `success_when` that follow."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from connector.privacy.masking import MASK
from connector.tools.handlers import picking
from connector.tools.handlers.signs import is_no

Path = tuple[str | None, ...]  # None stands for each item of a list.

MOST_FIELDS = 200
DEEPEST = 8
IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
MARK = re.compile(r"<field ([0-9]+)>")
WORD = re.compile(r"[A-Za-z][A-Za-z_ -]{0,23}")


def fields_of(data: Any) -> dict[Path, Any]:
    """Each with a value that it has. The first items of a list are taken together."""
    found: dict[Path, Any] = {}
    for path, value in _leaves(data, ()):
        if path and any(step is not None for step in path) and found.get(path) is None:
            found[path] = value
            if len(found) == MOST_FIELDS:
                break
    holders = {path[:length] for path in found for length in range(len(path))}
    return {path: value for path, value in found.items() if path not in holders}


def pick_of(paths: Sequence[Path]) -> str:
    """A plain list of fields where that can say it, and else JMESPath."""
    if not paths:
        return ""
    plain = [path[1:] if path[0] is None else path for path in paths]
    if all(step and IDENTIFIER.fullmatch(step) for path in plain for step in path):
        names = [".".join(map(str, path)) for path in plain]
        return ", ".join(names) + ("," if len(names) == 1 else "")
    return _keeping(paths)


def kept_by(pick: str, paths: Sequence[Path]) -> list[Path]:
    """Found by picking from a reply in which each field holds its own number."""
    try:
        picked = picking.search(pick, _numbered(dict(zip(paths, range(len(paths)), strict=True))))
    except ValueError:
        return []
    marks = set(MARK.findall(json.dumps(picked)))
    return [path for number, path in enumerate(paths) if str(number) in marks]


def signs_in(fields: dict[Path, Any]) -> dict[str, str]:
    """Each `success_when` that this reply passes, with words for it."""
    signs = {}
    for path, value in fields.items():
        place, name = _first(path), label_of(path)
        if isinstance(value, bool):
            signs[f"{place} == `{json.dumps(value)}`"] = f"{name} is {json.dumps(value)}"
        elif value and value != MASK and not is_no(value):
            if isinstance(value, str) and WORD.fullmatch(value):
                signs[f"{place} == '{value}'"] = f"{name} is “{value}”"
            signs[place] = f"{name} has a value"
    return signs


def label_of(path: Path) -> str:
    return " › ".join("each" if step is None else step for step in path)


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if len(path) < DEEPEST and value and isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*path, key))
    elif len(path) < DEEPEST and isinstance(value, list) and _has_records(value):
        for item in islice(value, picking.SAMPLED_ITEMS):
            yield from _leaves(item, (*path, None))
    else:
        yield path, value


def _has_records(items: list[Any]) -> bool:
    return bool(items) and all(isinstance(item, dict) for item in items[: picking.SAMPLED_ITEMS])


def _numbered(numbers: dict[Path, int]) -> Any:
    if () in numbers:
        return f"<field {numbers[()]}>"
    groups: dict[str | None, dict[Path, int]] = {}
    for path, number in numbers.items():
        groups.setdefault(path[0], {})[path[1:]] = number
    if None in groups:
        return [_numbered(groups[None])]
    return {key: _numbered(inner) for key, inner in groups.items()}


def _keeping(paths: Sequence[Path]) -> str:
    """Each field under its last name. The fields of a list's items stay together."""
    groups: dict[Path, list[Path]] = {}
    for path in paths:
        end = path.index(None) if None in path else len(path)
        groups.setdefault(path[:end], []).extend([path[end + 1 :]] if path[end + 1 :] else [])
    if () in groups:
        return f"[*].{_keeping(groups[()])}"
    uses, pairs = Counter(start[-1] for start in groups), []
    for start, inner in groups.items():
        name = str(start[-1]) if uses[start[-1]] == 1 else ".".join(map(str, start))
        pairs.append(f"{_quoted(name)}: {_first(start)}{f'[*].{_keeping(inner)}' if inner else ''}")
    return f"{{{', '.join(pairs)}}}"


def _first(path: Path) -> str:
    steps = ("[0]" if step is None else f".{_quoted(step)}" for step in path)
    return "".join(steps).removeprefix(".")


def _quoted(name: str) -> str:
    return name if IDENTIFIER.fullmatch(name) else json.dumps(name, ensure_ascii=False)

"""Applies a tool's JMESPath (`pick`, `success_when`, `remember`) to a reply."""

import json
import re
import time
from collections import Counter
from functools import lru_cache
from itertools import islice
from typing import Any

import jmespath
from jmespath.visitor import TreeInterpreter

STEPS_IN_A_TURN = 5000
PAUSE = 0.0005
MOST_NAMES = 12
SAMPLED_ITEMS = 20

NAME = r"[\w@$#][\w@$#/ -]*"
PLACE = rf"{NAME}(?:\[(?:-?[0-9]+|\*)?\])*"
FIELD = re.compile(rf"{PLACE}(?:\.{PLACE})*")  # Such as `first name` or `items[0].price`.

Node = dict[str, Any]


class _Interpreter(TreeInterpreter):
    """Pauses during a long search, so that the process can answer other calls meanwhile."""

    steps = 0

    def visit(self, node: Any, *arguments: Any, **options: Any) -> Any:
        self.steps += 1
        if self.steps % STEPS_IN_A_TURN == 0:
            time.sleep(PAUSE)
        return getattr(self, f"visit_{node['type']}")(node, *arguments, **options)


def listed_fields(source: str) -> list[str]:
    """The fields of a plain list such as `status, eta`, which is never JMESPath. Else none."""
    fields = [field.strip() for field in source.split(",") if field.strip()]
    is_list = "," in source and all(map(FIELD.fullmatch, fields))
    return list(dict.fromkeys(fields)) if is_list else []


def _keeping(fields: list[str]) -> str:
    """JMESPath that keeps each field under its last name, or its whole path if that is shared."""
    names = [field.split(".")[-1].split("[")[0] for field in fields]
    uses = Counter(names)
    pairs = []
    for field, name in zip(fields, names, strict=True):
        path = re.sub(rf"(^|\.)({NAME})", lambda step: step[1] + json.dumps(step[2]), field)
        pairs.append(f"{json.dumps(name if uses[name] == 1 else field)}: {path}")
    return f"{{{', '.join(pairs)}}}"


@lru_cache(maxsize=4096)
def _parsed(source: str, for_list: bool = False) -> Node:
    """Where the reply is a list, plain fields are kept of each item."""
    if fields := listed_fields(source):
        source = f"[*].{_keeping(fields)}" if for_list else _keeping(fields)
    return dict(jmespath.compile(source).parsed)


def search(source: str, data: Any) -> Any:
    """Raises ValueError, with none of the data in its message, when the two do not fit."""
    try:
        return _Interpreter().visit(_parsed(source, isinstance(data, list)), data)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"`{source}` does not fit the reply ({type(error).__name__}).") from None


def reads_fields(source: str) -> bool:
    """False for an expression such as `@ == 'OK'`, which can test plain text."""
    pending = [_parsed(source)]
    while pending:
        if (node := pending.pop())["type"] == "field":
            return True
        pending += [child for child in node["children"] if isinstance(child, dict)]
    return False


def shape(source: str) -> Any:
    """The objects and lists that it makes of any reply, with None for whatever is not known."""
    try:
        return _shape(_parsed(source))
    except ValueError:
        return None


def _shape(node: Node) -> Any:
    kind, children = node["type"], node["children"]
    if kind == "multi_select_dict":
        return {pair["value"]: _shape(pair["children"][0]) for pair in children}
    if kind in ("projection", "filter_projection"):
        return [_shape(children[1])]
    return _shape(children[-1]) if kind in ("subexpression", "pipe") else None


def is_nothing(picked: Any) -> bool:
    """Also for `{eta: eta}` on a reply with no `eta`, which gives an object of nulls."""
    if isinstance(picked, dict | list) and picked:
        items = picked.values() if isinstance(picked, dict) else picked
        return all(item is None for item in items)
    return picked is None


def wrong_turn(source: str, data: Any) -> str | None:
    """Why the path cannot exist in data of this shape. None if the data is merely empty."""
    try:
        _follow(_parsed(source, isinstance(data, list)), [data])
    except LookupError as error:
        return str(error)
    return None


def _follow(node: Node, values: list[Any]) -> list[Any]:
    """A sample of what `node` leads to. Raises LookupError where no value has its next step."""
    values = [value for value in values if value not in (None, "", [], {})][:SAMPLED_ITEMS]
    kind, children = node["type"], node["children"]
    if not values or kind in ("identity", "current"):
        return values
    if kind == "field":
        name, records = node["value"], [value for value in values if isinstance(value, dict)]
        if found := [record[name] for record in records if name in record]:
            return found
        if records:
            names = ", ".join(key[:40] for key in islice(records[0], MOST_NAMES))
            raise LookupError(f"There is no `{name}` there, only: {names}.")
        shape = "a list" if isinstance(values[0], list) else "plain text or a number"
        raise LookupError(f"It looks for `{name}` in {shape}.")
    if kind in ("subexpression", "index_expression", "pipe"):
        for child in children:
            values = _follow(child, values)
        return values
    if kind == "index":
        return _items(values)
    if kind == "flatten":
        items = _items(_follow(children[0], values))
        return [item if isinstance(item, list) else [item] for item in items]
    if kind in ("projection", "filter_projection"):
        items = _items(_follow(children[0], values))
        return [_follow(children[1], items)]
    if kind in ("multi_select_dict", "multi_select_list", "key_val_pair"):
        for child in children:
            _follow(child, values)
    return []


def _items(values: list[Any]) -> list[Any]:
    lists = [value for value in values if isinstance(value, list)]
    if any(values) and not lists:
        raise LookupError("It expects a list where there is none.")
    return [item for each in lists for item in each[:SAMPLED_ITEMS]]

"""Which fields of a step's result the later steps and the reply read."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from connector.tools.definition.errors import KeyPath
from connector.tools.definition.findings import Findings
from connector.tools.handlers import picking

MOST_POSITIONS = 100

Field = tuple[str | int, ...]  # The keys and positions that lead to it. Empty for the whole result.


class Use(NamedTuple):
    step: str  # The id of the step whose result is read.
    field: Field
    place: KeyPath  # Where it is written.
    needed: bool  # Without a value, a later step cannot be sent.

    @property
    def label(self) -> str:
        keys = (f"item {key + 1}" if isinstance(key, int) else key for key in self.field)
        return " › ".join((self.step, *keys))


def uses_in(findings: Findings, ids: Sequence[str | None]) -> tuple[Use, ...]:
    return tuple(
        Use(name, field, place, needed and place[0] == "steps" and place[2] != "if")
        for place, expression in findings.expressions
        if place[0] in ("steps", "reply")
        for name, field, needed in _reads(expression.tree, needed=True)
        if name in ids
    )


def dropped_fields(
    uses: Sequence[Use], specs: Sequence[Mapping[str, Any]]
) -> Iterator[tuple[KeyPath, str]]:
    """Such a read would fail on every call, and maybe after an action has been done."""
    picks = {each.get("id"): each.get("http", each.get("mcp", {})).get("pick") for each in specs}
    for use in dict.fromkeys(uses):
        if (pick := picks[use.step]) and (lack := _lack(picking.shape(pick), use.field)):
            message = (
                f"The step {use.step!r} does not keep `{lack[0]}`, only: {lack[1]}. Add it to the "
                "fields that it keeps (`pick`), or use one of those."
            )
            yield use.place, message


def result_of(values: Mapping[Field, Any]) -> Any:
    """The smallest result in which each field has its value."""
    groups: dict[str | int, dict[Field, Any]] = {}
    for field, value in values.items():
        if field:
            groups.setdefault(field[0], {})[field[1:]] = value
    if not groups:
        return values.get(())
    inner = {key: result_of(group) for key, group in groups.items()}
    if positions := [key for key in inner if isinstance(key, int)]:
        return [inner.get(at) for at in range(max(positions) + 1)]
    return inner


def has_field(result: Any, field: Field) -> bool:
    for key in field:
        try:
            result = result[key]
        except (LookupError, TypeError):
            return False
    return result is not None


def _reads(node: ast.AST, *, needed: bool) -> Iterator[tuple[str, Field, bool]]:
    if found := _path(node):
        yield *found, needed
        return
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call):  # The name of a function or a method is no field.
        children = [*ast.iter_child_nodes(node.func), *node.args]
    for child in children:
        yield from _reads(child, needed=needed and not isinstance(node, ast.BoolOp | ast.IfExp))


def _path(node: ast.AST) -> tuple[str, Field] | None:
    key: str | int
    match node:
        case ast.Name(name):
            return name, ()
        case ast.Attribute(owner, key) | ast.Subscript(owner, ast.Constant(str(key))):
            pass
        case ast.Subscript(owner, ast.Constant(int(key))) if key < MOST_POSITIONS:
            pass
        case _:
            return None
    found = _path(owner)
    return found and (found[0], (*found[1], key))


def _lack(shape: Any, field: Field) -> tuple[str, str] | None:
    """The key that a result of this shape cannot have, and those that it has."""
    for key in field:
        if isinstance(key, int):  # Listed fields are also kept of each item of a list.
            shape = shape[0] if isinstance(shape, list) else shape
        elif not isinstance(shape, dict):
            return None
        elif key not in shape:
            return key, ", ".join(shape)
        else:
            shape = shape[key]
    return None

"""The language of conditions and placeholders: a subset of Python, compiled once to closures."""

import ast
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import partial
from typing import Any

from connector.expressions.hours import UnclearHours, read_hours
from connector.expressions.operations import (
    CLOCK_NAMES,
    FUNCTIONS,
    LIST,
    METHODS,
    OPERATORS,
    SOME_HOURS,
    Operation,
    Quoted,
    is_true,
)
from connector.expressions.parsing import ExpressionError, parse

__all__ = ["Expression", "ExpressionError", "MissingVariable", "Scope"]

Scope = Mapping[str, Any]
Step = Callable[[Scope], Any]


@dataclass(frozen=True, slots=True)
class Context:
    """What an expression knows of its tool."""

    zone: tzinfo
    region: str
    parameters: Collection[str]


class MissingVariable(ExpressionError):
    def __init__(self, name: str) -> None:
        mend = "Check its spelling, or give it a default."
        if name == "caller":
            mend = "The number was withheld, or the platform or the try did not give one."
        elif name.endswith("[0]"):
            mend = "Nothing was found, or it is no list. Test for that first, or give it a default."
        super().__init__(f"`{name}` has no value. {mend}")
        self.name = name


class Expression:
    """Immutable once built, so any number of threads may share it."""

    __slots__ = ("_step", "_test", "names", "reads_clock", "source", "tree")

    def __init__(
        self, source: str, zone: tzinfo = UTC, parameters: Collection[str] = (), region: str = "US"
    ) -> None:
        """A name with a dash is one name if it is among `parameters`, and else a subtraction."""
        self.source = source
        self.tree: ast.expr = parse(source.strip(), parameters)
        context = Context(zone, region, parameters)
        self._step = _compile(self.tree, context)
        self._test = _optional(self.tree, context)
        nodes = list(ast.walk(self.tree))
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        self.names = frozenset(
            node.id for node in nodes if isinstance(node, ast.Name) and node not in called
        )
        self.reads_clock = any(
            name in self.names and name not in parameters for name in CLOCK_NAMES
        ) or any(isinstance(node, ast.Name) and node.id == "is_open" for node in called)

    def evaluate(self, scope: Scope) -> Any:
        return self._step(scope)

    def holds(self, scope: Scope) -> bool:
        """The truth of a condition. A bare name that is missing is false."""
        return is_true(self._test(scope))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expression) and other.source == self.source

    def __hash__(self) -> int:
        return hash(self.source)

    def __repr__(self) -> str:
        return f"Expression({self.source!r})"


def _compile(node: ast.expr, context: Context) -> Step:
    step, optional = partial(_compile, context=context), partial(_optional, context=context)
    applied = partial(_applied, context)
    match node:
        case ast.Constant(value) if value is None or isinstance(value, str | int | float):
            return lambda scope: value
        case ast.Name(name) if name in CLOCK_NAMES and name not in context.parameters:
            read, zone = CLOCK_NAMES[name], context.zone
            return lambda scope: scope[name] if name in scope else read(zone)
        case ast.Name(name):
            return _variable(name)
        case ast.Attribute(owner, key) if not (key.startswith("__") and key.endswith("__")):
            return _member(node, step(owner), lambda scope: key)
        case ast.Subscript(owner, index):
            return _member(node, step(owner), step(index))
        case ast.List(items) | ast.Tuple(items):
            return applied(LIST, *map(step, items))
        case ast.BoolOp(ast.And(), operands):
            return _all([optional(operand) for operand in operands])
        case ast.BoolOp(ast.Or(), [*operands, ast.Constant(None)]):
            return _or_null(_any([optional(operand) for operand in operands]))
        case ast.BoolOp(ast.Or(), operands):
            return _any([optional(operand) for operand in operands])
        case ast.UnaryOp(ast.Not(), operand):
            negated = optional(operand)
            return lambda scope: not is_true(negated(scope))
        case ast.UnaryOp(sign, operand) if type(sign) in OPERATORS:
            return applied(OPERATORS[type(sign)], step(operand))
        case ast.BinOp(left, sign, right) if type(sign) in OPERATORS:
            return applied(OPERATORS[type(sign)], step(left), step(right))
        case ast.Compare(left, signs, others):
            sides = [_side(side, context) for side in (left, *others)]
            links = zip(signs, sides, sides[1:], strict=False)
            return _all([applied(OPERATORS[type(sign)], *pair) for sign, *pair in links])
        case ast.IfExp(condition, body, otherwise):
            test, yes, no = optional(condition), step(body), step(otherwise)
            return lambda scope: yes(scope) if is_true(test(scope)) else no(scope)
        case ast.Call(ast.Name(name), arguments, []):
            return _call(context, FUNCTIONS, name, arguments)
        case ast.Call(ast.Attribute(owner, name), arguments, []):
            return _call(context, METHODS, name, arguments, step(owner))
    raise ExpressionError(
        f"`{_written(node)}` is not allowed. Use names without braces, quoted text, numbers, "
        "comparisons, `and`, `or`, `not` and + - * /."
    )


def _side(node: ast.expr, context: Context) -> Step:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        text = Quoted(node.value)
        return lambda scope: text
    return _compile(node, context)


def _written(node: ast.expr) -> str:
    try:
        return ast.unparse(node)
    except ValueError:  # A number too long to print, or an f-string that cannot be rebuilt.
        return type(node).__name__


def _optional(node: ast.expr, context: Context) -> Step:
    """Where only truth matters, a missing name or key reads as null."""
    step = _compile(node, context)
    if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
        return step

    def lookup(scope: Scope) -> Any:
        try:
            return step(scope)
        except MissingVariable:
            return None

    return lookup


def _variable(name: str) -> Step:
    def lookup(scope: Scope) -> Any:
        try:
            return scope[name]
        except KeyError:
            raise MissingVariable(name) from None

    return lookup


def _member(node: ast.expr, owner: Step, index: Step) -> Step:
    path = _written(node)

    def lookup(scope: Scope) -> Any:
        whole, key = owner(scope), index(scope)
        if isinstance(whole, dict | list | tuple | str | Mapping):
            try:
                return whole[key]
            except (LookupError, TypeError):
                pass
        raise MissingVariable(path)

    return lookup


def _all(steps: list[Step]) -> Step:
    def run(scope: Scope) -> Any:
        for step in steps:
            if not is_true(value := step(scope)):
                break
        return value

    return steps[0] if len(steps) == 1 else run


def _any(steps: list[Step]) -> Step:
    def run(scope: Scope) -> Any:
        # One true side settles it, whatever a missing variable on another side would have been.
        missing = value = None
        for step in steps:
            try:
                if is_true(value := step(scope)):
                    return value
            except MissingVariable as error:
                missing = error.name
        if missing:
            raise MissingVariable(missing)
        return value

    return run


def _or_null(step: Step) -> Step:
    """`x or null` is null for a missing or empty x. Zero and false are values, and stay."""

    def run(scope: Scope) -> Any:
        try:
            value = step(scope)
        except MissingVariable:
            return None
        return value if value or isinstance(value, int | float) else None

    return run


def _call(
    context: Context,
    known: Mapping[str, Operation],
    name: str,
    arguments: list[ast.expr],
    *owner: Step,
) -> Step:
    if name not in known:
        raise ExpressionError(f"There is no {name}(). Use one of: {', '.join(known)}.")
    operation = known[name]
    if len(arguments) not in operation.arguments:
        counts = " or ".join(map(str, operation.arguments))
        raise ExpressionError(f"{name}() takes {counts} value(s), not {len(arguments)}.")
    if name == "is_open":
        _check_hours(arguments[0])
    step = _optional if name == "bool" else _compile
    return _applied(context, operation, *owner, *(step(each, context) for each in arguments))


def _check_hours(node: ast.expr) -> None:
    """Hours that are written out are read at once, so that a mistake in them waits for no call."""
    if isinstance(node, ast.Constant):
        try:
            read_hours(str(node.value))
        except UnclearHours as why:
            raise ExpressionError(
                f"The text in is_open() {why}. Write it as {SOME_HOURS}."
            ) from None


def _applied(context: Context, operation: Operation, *steps: Step) -> Step:
    apply = partial(operation.apply, zone=context.zone) if operation.zoned else operation.apply
    if operation.regional:
        apply = partial(apply, region=context.region)

    def run(scope: Scope) -> Any:
        values = [step(scope) for step in steps]
        try:
            return apply(*values)
        except (TypeError, ValueError, ArithmeticError, RecursionError):
            raise ExpressionError(operation.needs) from None

    return run

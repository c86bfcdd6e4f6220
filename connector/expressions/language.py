"""The language of conditions and placeholders: a subset of Python, compiled once to closures."""

import ast
import keyword
import re
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, tzinfo
from functools import partial
from typing import Any

from connector.expressions.operations import (
    FUNCTIONS,
    LIST,
    METHODS,
    OPERATORS,
    Operation,
    Quoted,
    is_true,
)

LONGEST_SOURCE = 4000
DEEPEST = 40

Scope = Mapping[str, Any]
Step = Callable[[Scope], Any]

CONSTANTS = {"true": True, "false": False, "null": None, "none": None}
GRAMMAR = {"and", "or", "not", "in", "is", "if", "else"}
QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
TOKEN = re.compile(
    rf"{QUOTED}|“(?P<double>[^”]*)”|‘(?P<single>[^’]*)’|(?P<word>\.?[^\W\d]\w*)|(?P<space>\s+)|#",
    re.DOTALL,
)
KEYWORD_PREFIX = "_keyword_"
DASHED = re.compile(rf"{QUOTED}|“[^”]*”|‘[^’]*’|\.?\w[\w-]*")
DASH = "_keyword_dash_"


class ExpressionError(Exception):
    """An expression cannot be read or worked out. The message holds no variable's value."""


class MissingVariable(ExpressionError):
    def __init__(self, name: str) -> None:
        super().__init__(f"`{name}` has no value. Check its spelling, or give it a default.")
        self.name = name


class Expression:
    """Immutable once built, so any number of threads may share it."""

    __slots__ = ("_step", "_test", "names", "source", "tree")

    def __init__(self, source: str, zone: tzinfo = UTC, parameters: Collection[str] = ()) -> None:
        """A name with a dash is one name if it is among `parameters`, and else a subtraction."""
        self.source = source
        self.tree: ast.expr = _parse(source.strip(), parameters)
        self._step = _compile(self.tree, zone)
        self._test = _optional(self.tree, zone)
        nodes = list(ast.walk(self.tree))
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        self.names = frozenset(
            node.id for node in nodes if isinstance(node, ast.Name) and node not in called
        )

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


def _parse(source: str, parameters: Collection[str]) -> ast.expr:
    if not source:
        raise ExpressionError("The expression is empty. Write a name such as order_id.")
    if len(source) > LONGEST_SOURCE:
        raise ExpressionError(f"The expression is over {LONGEST_SOURCE} characters. Shorten it.")
    if source in GRAMMAR:
        return ast.Name(source, ast.Load())
    joined = DASHED.sub(lambda m: m[0].replace("-", DASH) if m[0] in parameters else m[0], source)
    try:
        tree = ast.parse(TOKEN.sub(_as_python, joined), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ExpressionError(f"`{source}` cannot be read. {_mend(source)}") from None
    level: list[ast.AST] = [tree]
    for _ in range(DEEPEST):
        for node in level:
            if isinstance(node, ast.Name):
                node.id = node.id.removeprefix(KEYWORD_PREFIX).replace(DASH, "-")
            elif isinstance(node, ast.Attribute):
                node.attr = node.attr.removeprefix(KEYWORD_PREFIX)
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise ExpressionError(f"The expression is nested over {DEEPEST} deep. Simplify it.")
    return tree


def _as_python(token: re.Match[str]) -> str:
    """Lets through what people write and Python refuses: `from`, `true`, curly quotes, lines."""
    text = token[0]
    if token.lastgroup in ("double", "single"):
        return repr(text[1:-1])
    if token.lastgroup == "space":
        return " "
    if text == "#":
        raise SyntaxError  # Python would silently drop the rest as a comment.
    if text.startswith("."):
        return f".{KEYWORD_PREFIX}{text[1:]}" if keyword.iskeyword(text[1:]) else text
    if text.lower() in CONSTANTS:
        return repr(CONSTANTS[text.lower()])
    return KEYWORD_PREFIX + text if keyword.iskeyword(text) and text not in GRAMMAR else text


def _mend(source: str) -> str:
    code = re.sub(QUOTED, "", source)
    if re.search(r"&&|\|\||!(?!=)|\b(AND|OR|NOT)\b", code):
        return "Write the words `and`, `or` and `not`, in lower case."
    if re.search(r"(?<![=!<>])=(?!=)|[=!]==", code):
        return "Compare with `==` or `!=`."
    return "Check its quotes and brackets. A condition looks like language == 'es'."


def _compile(node: ast.expr, zone: tzinfo) -> Step:
    step, optional = partial(_compile, zone=zone), partial(_optional, zone=zone)
    applied = partial(_applied, zone)
    match node:
        case ast.Constant(value) if value is None or isinstance(value, str | int | float):
            return lambda scope: value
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
            sides = [_side(side, zone) for side in (left, *others)]
            links = zip(signs, sides, sides[1:], strict=False)
            return _all([applied(OPERATORS[type(sign)], *pair) for sign, *pair in links])
        case ast.IfExp(condition, body, otherwise):
            test, yes, no = optional(condition), step(body), step(otherwise)
            return lambda scope: yes(scope) if is_true(test(scope)) else no(scope)
        case ast.Call(ast.Name(name), arguments, []):
            return _call(zone, FUNCTIONS, name, arguments)
        case ast.Call(ast.Attribute(owner, name), arguments, []):
            return _call(zone, METHODS, name, arguments, step(owner))
    raise ExpressionError(
        f"`{_written(node)}` is not allowed. Use names without braces, quoted text, numbers, "
        "comparisons, `and`, `or`, `not` and + - * /."
    )


def _side(node: ast.expr, zone: tzinfo) -> Step:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        text = Quoted(node.value)
        return lambda scope: text
    return _compile(node, zone)


def _written(node: ast.expr) -> str:
    try:
        return ast.unparse(node)
    except ValueError:  # A number too long to print, or an f-string that cannot be rebuilt.
        return type(node).__name__


def _optional(node: ast.expr, zone: tzinfo) -> Step:
    """Where only truth matters, a missing name or key reads as null."""
    step = _compile(node, zone)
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
    zone: tzinfo, known: Mapping[str, Operation], name: str, arguments: list[ast.expr], *owner: Step
) -> Step:
    if name not in known:
        raise ExpressionError(f"There is no {name}(). Use one of: {', '.join(known)}.")
    operation = known[name]
    if len(arguments) not in operation.arguments:
        counts = " or ".join(map(str, operation.arguments))
        raise ExpressionError(f"{name}() takes {counts} value(s), not {len(arguments)}.")
    step = _optional if name == "bool" else _compile
    return _applied(zone, operation, *owner, *(step(each, zone) for each in arguments))


def _applied(zone: tzinfo, operation: Operation, *steps: Step) -> Step:
    apply = partial(operation.apply, zone=zone) if operation.zoned else operation.apply

    def run(scope: Scope) -> Any:
        values = [step(scope) for step in steps]
        try:
            return apply(*values)
        except (TypeError, ValueError, ArithmeticError, RecursionError):
            raise ExpressionError(operation.needs) from None

    return run

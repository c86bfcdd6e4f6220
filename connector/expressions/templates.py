r"""Text with `{placeholders}`. `{{x}}` means the same as `{x}`, and `\{` is a literal brace."""

import re
from collections.abc import Collection
from datetime import UTC, tzinfo
from typing import Any

from connector.expressions.language import (
    Expression,
    ExpressionError,
    MissingVariable,
    Scope,
)
from connector.expressions.parsing import QUOTED
from connector.expressions.values import as_text
from connector.settings import MAX_REQUEST_BYTES

__all__ = ["Template", "as_text"]

INSIDE = rf"""(?:[^{{}}"']|{QUOTED})*+"""
PIECE = re.compile(
    rf"\\(?P<brace>[{{}}])|\{{\{{(?P<double>{INSIDE})\}}\}}|\{{(?P<single>{INSIDE})\}}|\{{",
    re.DOTALL,
)
LITERAL_BRACE = r"For a brace that is only text, write \{."


class Template:
    __slots__ = ("fixed", "lone", "names", "parts", "source")

    def __init__(
        self, source: str, zone: tzinfo = UTC, parameters: Collection[str] = (), region: str = "US"
    ) -> None:
        self.source = source
        self.parts: tuple[str | Expression, ...] = _split(source, zone, parameters, region)
        expressions = [part for part in self.parts if isinstance(part, Expression)]
        self.names = frozenset(name for part in expressions for name in part.names)
        self.fixed = not expressions
        self.lone = expressions[0] if expressions and len(self.parts) == 1 else None

    def render(self, scope: Scope) -> str:
        pieces = []
        room = MAX_REQUEST_BYTES
        for part in self.parts:
            piece = part if isinstance(part, str) else _filled(part, part.evaluate(scope))
            room -= len(piece)
            if room < 0:
                raise ExpressionError("The filled-in text is too long. Use smaller values in it.")
            pieces.append(piece)
        return "".join(pieces)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and other.parts == self.parts

    def __hash__(self) -> int:
        return hash(self.parts)

    def __repr__(self) -> str:
        return f"Template({self.source!r})"


def _filled(placeholder: Expression, value: Any) -> str:
    if value is None:
        raise MissingVariable(placeholder.source)
    return as_text(value)


def _split(
    source: str, zone: tzinfo, parameters: Collection[str], region: str
) -> tuple[str | Expression, ...]:
    parts: list[str | Expression] = []
    text: list[str] = []
    position = 0
    for piece in PIECE.finditer(source):
        text.append(source[position : piece.start()])
        position = piece.end()
        if piece.lastgroup is None:
            raise ExpressionError(
                f"The {{ at character {position} is not closed. Add its }}, and close any quote "
                f"inside it. {LITERAL_BRACE}"
            )
        if piece.lastgroup == "brace":
            text.append(piece["brace"])
            continue
        try:
            inside = piece[piece.lastgroup].strip()
            parts += ["".join(text), Expression(inside, zone, parameters, region)]
        except ExpressionError as error:
            raise ExpressionError(f"{error} {LITERAL_BRACE}") from None
        text = []
    parts.append("".join(text) + source[position:])
    return tuple(part for part in parts if part)

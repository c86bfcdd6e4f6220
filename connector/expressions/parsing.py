"""Reads an expression, as people write it, into Python's syntax tree."""

import ast
import keyword
import re
from collections.abc import Collection

LONGEST_SOURCE = 4000
DEEPEST = 40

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


def parse(source: str, parameters: Collection[str]) -> ast.expr:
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

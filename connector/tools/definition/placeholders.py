"""Checks the names that a definition's placeholders use."""

import ast
import re
from collections.abc import Collection, Mapping
from difflib import SequenceMatcher

from connector.tools.definition.errors import suggestion
from connector.tools.definition.findings import Findings
from connector.tools.handlers.rendering import HOST_NAMES
from connector.tools.tool import Origin

NEAR = 0.86


def check_secrets(findings: Findings, origin: Origin, secrets: Mapping[str, str]) -> None:
    for path, expression in findings.expressions:
        if "secrets" not in expression.names:
            continue
        nodes = list(ast.walk(expression.tree))
        uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == "secrets"]
        names = [n.attr for n in nodes if isinstance(n, ast.Attribute) and n.value in uses]
        if origin is Origin.API:
            findings.add(path, "A tool made through the API cannot read secrets. Use the console.")
        elif path[0] not in ("http", "zap"):
            findings.add(path, "A secret would reach the caller here. Use it in `http` or `zap`.")
        elif len(names) != len(uses):
            findings.add(path, "Name one secret, as {secrets.NAME}.")
        else:
            for name in names:
                if not secrets.get(name):
                    others = [other for other in secrets if other != name]
                    mend = suggestion(name, others, otherwise="Then restart.")
                    findings.add(path, f"This secret is not set. Set TOOL_SECRET_{name}. {mend}")


def check_near_misses(findings: Findings, key: str, parameters: Collection[str]) -> None:
    """Any name may be a call variable, so only a twin of a parameter left unused is a mistake."""
    unused = [name for name in parameters if name not in findings.names_under(key)]
    for path, expression in findings.expressions if unused else ():
        if path[0] != key:
            continue
        for name in sorted(expression.names - HOST_NAMES - set(parameters)):
            if twin := next((each for each in unused if _is_near(name, each)), None):
                findings.add(path, f"There is no parameter {name!r}. Did you mean {twin!r}?")


def _is_near(name: str, parameter: str) -> bool:
    first, second = (re.sub(r"[_-]", "", each.lower()) for each in (name, parameter))
    if re.findall(r"\d+", first) != re.findall(r"\d+", second):
        return False
    if len(first) > 3 and sorted(first) == sorted(second):
        return True
    # `new_address` beside `address` is another thing, not a slip.
    return abs(len(first) - len(second)) < 2 and SequenceMatcher(None, first, second).ratio() > NEAR

"""Checks the secrets that a definition's placeholders use."""

import ast
from collections.abc import Mapping

from connector.tools.definition.errors import suggestion
from connector.tools.definition.findings import Findings
from connector.tools.tool import Origin


def check_secrets(findings: Findings, origin: Origin, secrets: Mapping[str, str]) -> None:
    for path, expression in findings.expressions:
        if "secrets" not in expression.names:
            continue
        nodes = list(ast.walk(expression.tree))
        uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == "secrets"]
        names = [n.attr for n in nodes if isinstance(n, ast.Attribute) and n.value in uses]
        if origin is Origin.API:
            findings.add(path, "A tool made through the API cannot read secrets. Use the console.")
        elif path[0] not in ("http", "zap") or path[1] == "errors":
            findings.add(path, "A secret would reach the caller here. Use it in `http` or `zap`.")
        elif len(names) != len(uses):
            findings.add(path, "Name one secret, as {secrets.NAME}.")
        else:
            for name in names:
                if not secrets.get(name):
                    others = [other for other in secrets if other != name]
                    mend = suggestion(name, others, otherwise="Then restart.")
                    findings.add(path, f"This secret is not set. Set TOOL_SECRET_{name}. {mend}")

"""Fills nested templates with one invocation's values."""

from collections.abc import Callable, Mapping
from typing import Any

from connector.expressions.language import Expression, MissingVariable
from connector.expressions.templates import Template, as_text
from connector.tools.definition.errors import KeyPath
from connector.tools.definition.findings import Findings
from connector.tools.tool import Invocation

HOST_NAMES = frozenset({"caller", "call_id", "secrets"})


class Renderer:
    __slots__ = ("_parameters", "_scope")

    def __init__(self, invocation: Invocation, *, secrets: bool) -> None:
        call = invocation.call
        scope = dict(call.variables)
        if call.caller:
            scope["caller"] = call.caller
        if call.id:
            scope["call_id"] = call.id
        scope.update(invocation.arguments)
        if secrets:
            scope["secrets"] = invocation.secrets
        self._scope = scope
        self._parameters = invocation.tool.parameters.names

    def value(self, expression: Expression) -> Any:
        """None when it is absent."""
        try:
            return expression.evaluate(self._scope)
        except MissingVariable:
            return None

    def piece(self, expression: Expression) -> str:
        """An optional argument that was not given leaves a gap; any other absence is a fault."""
        value = self.value(expression)
        if value is not None:
            return as_text(value)
        if expression.names.issubset(self._parameters):
            return ""
        raise MissingVariable(expression.source)

    def text(self, template: Template, escape: Callable[[str], str] = str) -> str:
        return "".join(
            [part if isinstance(part, str) else escape(self.piece(part)) for part in template.parts]
        )

    def fill(self, node: Any) -> Any:
        """A lone placeholder keeps its type, and drops its key or item when it is absent."""
        if isinstance(node, Template):
            return self.value(node.lone) if node.lone else self.text(node)
        if isinstance(node, dict):
            return {
                key: value
                for key, item in node.items()
                if (value := self.fill(item)) is not None or item is None
            }
        if isinstance(node, list):
            return [
                value for item in node if (value := self.fill(item)) is not None or item is None
            ]
        return node


def compile_nested(source: Any, path: KeyPath, findings: Findings) -> Any:
    """The same structure, with a Template for each text that has a placeholder."""
    if isinstance(source, str):
        if "{" not in source and "}" not in source:
            return source
        template = findings.template(source, path)
        return template.render({}) if template.fixed else template
    if isinstance(source, Mapping):
        return {key: compile_nested(item, (*path, key), findings) for key, item in source.items()}
    if isinstance(source, list):
        return [compile_nested(item, (*path, n), findings) for n, item in enumerate(source)]
    return source

"""Compiles the templates and conditions of one definition, and gathers what is wrong with them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Any

from connector.connections.connection import CONNECTION, Connection
from connector.expressions.language import Expression, ExpressionError
from connector.expressions.templates import Template
from connector.tools.definition.errors import KeyPath
from connector.workspaces.names import Key

Use = Callable[[Key, KeyPath], Any]  # See `Context.use`.


@dataclass
class Findings:
    zone: tzinfo = UTC
    parameters: tuple[str, ...] = ()
    warnings: list[tuple[KeyPath, str]] = field(default_factory=list)
    mistakes: list[tuple[KeyPath, str]] = field(default_factory=list)
    expressions: list[tuple[KeyPath, Expression]] = field(default_factory=list)
    region: str = "US"
    use: Use | None = None
    may_connect: bool = True

    def add(self, path: KeyPath, message: str) -> None:
        self.mistakes.append((path, message))

    def connection(self, name: str, path: KeyPath) -> Connection | None:
        """None after a mistake, and for a tool that is built apart from other definitions."""
        if not self.may_connect:
            self.add(path, "A tool made through the API cannot use connections. Use the console.")
            return None
        return self.use(Key(CONNECTION, name), path) if self.use else None

    def template(self, source: str, path: KeyPath) -> Template:
        """After a mistake it gives a stand-in, so that the rest can be checked too."""
        try:
            template = Template(source, self.zone, self.parameters, self.region)
        except ExpressionError as error:
            self.add(path, str(error))
            return Template("")
        self.expressions += [(path, part) for part in template.parts if not isinstance(part, str)]
        return template

    def template_or_text(self, source: str, path: KeyPath) -> Template:
        """For a text that is worth saying as it stands, if its braces are no placeholders."""
        try:
            Template(source)
        except ExpressionError as error:
            self.warnings.append((path, str(error)))
            source = source.replace("{", r"\{")
        return self.template(source, path)

    def condition(self, source: str, path: KeyPath) -> Expression | None:
        try:
            expression = Expression(source, self.zone, self.parameters, self.region)
        except ExpressionError as error:
            self.add(path, str(error))
            return None
        self.expressions.append((path, expression))
        return expression

    def names_under(self, *path: str) -> frozenset[str]:
        """The root names that the templates at or below `path` use."""
        return frozenset(
            name
            for place, expression in self.expressions
            if place[: len(path)] == path
            for name in expression.names
        )

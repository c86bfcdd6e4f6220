"""Compiles the templates and conditions of one definition, and gathers what is wrong with them."""

from dataclasses import dataclass, field

from connector.expressions.language import Expression, ExpressionError
from connector.expressions.templates import Template
from connector.tools.definition.errors import KeyPath


@dataclass
class Findings:
    mistakes: list[tuple[KeyPath, str]] = field(default_factory=list)
    expressions: list[tuple[KeyPath, Expression]] = field(default_factory=list)

    def add(self, path: KeyPath, message: str) -> None:
        self.mistakes.append((path, message))

    def template(self, source: str, path: KeyPath) -> Template:
        """After a mistake it gives a stand-in, so that the rest can be checked too."""
        try:
            template = Template(source)
        except ExpressionError as error:
            self.add(path, str(error))
            return Template("")
        self.expressions += [(path, part) for part in template.parts if not isinstance(part, str)]
        return template

    def condition(self, source: str, path: KeyPath) -> Expression | None:
        try:
            expression = Expression(source)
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

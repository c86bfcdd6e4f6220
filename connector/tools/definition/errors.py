"""Mistakes in tool definitions, each with its place and its mend."""

import difflib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class Mistake:
    """`path` leads to the key within the definition, whose name is `tool` whatever its kind."""

    path: KeyPath
    message: str
    tool: str | None = None
    file: str | None = None
    line: int | None = None
    kind: str = "tool"
    is_secondary: bool = False  # It only follows from a mistake in another definition.

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        subject = [f"{self.kind} {self.tool!r}" if self.tool else "", ".".join(map(str, self.path))]
        return ": ".join(filter(None, [place, ", ".join(filter(None, subject)), self.message]))


class DefinitionError(Exception):
    """Every mistake that was found, one to a line."""

    def __init__(self, mistakes: Iterable[Mistake]) -> None:
        self.mistakes = tuple(mistakes)
        super().__init__(self.mistakes)

    def __str__(self) -> str:
        return "\n".join(map(str, self.mistakes))

    @classmethod
    def raise_any(cls, mistakes: Iterable[Mistake]) -> None:
        """In the order of their files and lines."""
        if found := sorted(dict.fromkeys(mistakes), key=lambda m: (m.file or "", m.line or 0)):
            raise cls(found)


def suggestion(word: object, known: Collection[str], *, otherwise: str = "") -> str:
    """The nearest of `known` as a question, or else all of them."""
    spellings = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(str(word)[:80].lower(), spellings, n=1)
    if nearest:
        return f"Did you mean {spellings[nearest[0]]!r}?"
    return otherwise or f"Use one of: {', '.join(known)}."


def flattened(messages: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Marshmallow's nested error messages, each with its path."""
    if isinstance(messages, Mapping):
        for key, inner in messages.items():
            yield from flattened(inner, path if key == "_schema" else (*path, key))
    elif isinstance(messages, list):
        for inner in messages:
            yield from flattened(inner, path)
    else:
        yield path, str(messages)

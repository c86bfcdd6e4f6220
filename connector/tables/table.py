"""A table's definition, and what is known of its stored rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from connector.model import RequestError
from connector.sheets import column_key

TABLE = "table"

Cells = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    key: str | None = None  # The column that tells one row from another.
    columns: tuple[str, ...] = ()  # Those that it has even before any row brings them.
    file: Path | None = None
    url: str | None = field(default=None, repr=False)  # With its secrets filled in.
    tab: str | None = None
    refresh_minutes: float = 15
    trusted: bool = False  # The operator wrote it, so its `url` may be a private one.
    source: Mapping[str, Any] = field(default_factory=dict, repr=False)
    warnings: tuple[Any, ...] = ()

    @property
    def filled_from(self) -> str:
        return "file" if self.file else "url" if self.url else "outside"

    @property
    def refreshes(self) -> bool:
        return bool(self.file or self.url)

    @property
    def required_key(self) -> str:
        if not self.key:
            message = f"The table {self.name} has no key. Choose the column that tells rows apart."
            raise RequestError(409, "no_key", message)
        return self.key

    def key_place(self, columns: Sequence[str]) -> int:
        return place_of(self.required_key, columns)

    def columns_with(self, stored: Sequence[str]) -> Cells:
        """The stored columns, then those that only the definition names."""
        names: dict[str, str] = {}
        for name in (*stored, *self.columns, *([self.key] if self.key else [])):
            names.setdefault(column_key(name), name)
        return tuple(names.values())


@dataclass(frozen=True, slots=True)
class State:
    """Times are milliseconds since the epoch."""

    version: str | None = None  # Names its rows and their index. A replacement is a new version.
    columns: Cells = ()
    row_count: int = 0
    updated: int | None = None
    digest: str | None = None  # Of the file that the rows came from, if they are as it had them.
    stamp: str | None = None  # Of the file or address at the last refresh.
    checked: int | None = None
    error: str | None = None  # Why the last refresh failed.
    failing_since: int | None = None


class UnknownColumn(RequestError):
    def __init__(self, name: str, columns: Sequence[str]) -> None:
        message = f"There is no column {name[:80]!r}. The columns are: {', '.join(columns)}."
        super().__init__(422, "unknown_column", message)


def place_of(name: str, columns: Sequence[str]) -> int:
    """Where a column is, however its name is spelled."""
    if name in columns:
        return columns.index(name)
    try:
        return [column_key(column) for column in columns].index(column_key(name))
    except ValueError:
        raise UnknownColumn(name, columns) from None

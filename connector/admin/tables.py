"""What the API, the console and the commands do with tables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

from marshmallow import Schema, fields

from connector.history.downloads import BYTE_ORDER_MARK, safe_lines
from connector.host import Host
from connector.model import RequestError
from connector.schema_fields import ALWAYS, Time
from connector.tables.table import TABLE, State, Table
from connector.tools.tool import Origin
from connector.workspaces.definitions import Key


@dataclass(frozen=True, slots=True)
class Listed:
    table: Table
    state: State
    origin: Origin
    used_by: list[str]

    @property
    def columns(self) -> tuple[str, ...]:
        return self.table.columns_with(self.state.columns)

    @property
    def key(self) -> str | None:
        """As the columns spell it."""
        return self.columns[self.table.key_place(self.columns)] if self.table.key else None

    @property
    def error(self) -> str | None:
        return self.state.error if self.table.refreshes else None


class ListedTable(Schema):
    name = fields.String(attribute="table.name", **ALWAYS)
    key = fields.String(allow_none=True)
    columns = fields.List(fields.String(), **ALWAYS)
    rows = fields.Integer(attribute="state.row_count", **ALWAYS)
    filled_from = fields.String(attribute="table.filled_from", **ALWAYS)
    updated_at = Time(attribute="state.updated")
    error = fields.String(allow_none=True, metadata={"description": "Why a refresh failed."})


def current_tables(host: Host) -> list[Listed]:
    host.configuration.refresh()
    return [_listed(host, name, state) for name, state in host.tables.states().items()]


def current_table(host: Host, name: str) -> Listed:
    host.configuration.refresh()
    return _listed(host, name, host.tables.state(host.tables.get(name).name))


def define_table(
    host: Host,
    name: str,
    source: Mapping[str, Any],
    origin: Origin,
    author: str,
    sheet: bytes | None = None,
    *,
    is_new: bool = False,
    tab: str | None = None,
    allow_empty: bool = False,
) -> Listed:
    """With a `sheet` that is refused, the definition is not saved either."""
    key = Key(TABLE, name)
    host.configuration.refresh()
    saved = host.library.saved.get(key)
    if is_new and (saved or key in host.library.from_files):
        raise RequestError(409, "exists", f"There is a table named {name} already.")
    _require_allowed(host, key, origin)
    table: Table = host.library.build(key, source, origin)
    if sheet is not None:
        host.tables.replace(table, sheet, tab=tab, allow_empty=allow_empty)
    elif not table.refreshes:
        host.tables.require_key_in_rows(table)
    host.library.save(key, source, origin, author, {key: saved})
    return current_table(host, name)


def upload(
    host: Host,
    name: str,
    sheet: bytes,
    origin: Origin,
    author: str,
    key: str | None = None,
    **options: Any,
) -> Listed:
    """Replace a table's rows. It is created if need be, and `key` may give it another key."""
    host.configuration.refresh()
    table = host.tables.defined.get(name)
    if table is None or (key and key != table.key):
        source = {**(table.source if table else {}), **({"key": key} if key else {})}
        return define_table(host, name, source, origin, author, sheet, is_new=not table, **options)
    host.tables.replace(table, sheet, **options)
    return current_table(host, name)


def delete_table(host: Host, name: str, origin: Origin, author: str) -> None:
    host.configuration.refresh()
    _require_allowed(host, Key(TABLE, name), origin)
    host.library.delete(Key(TABLE, name), author)
    host.tables.drop(name)


def table_as_csv(host: Host, name: str) -> Iterator[bytes]:
    """The first page is read at once, so that an error comes before any output."""
    pages = host.tables.pages(current_table(host, name).table.name)
    first = next(pages)
    rows = (safe_lines(row.values() for row in p.rows.values()) for p in chain([first], pages))
    return chain([BYTE_ORDER_MARK.encode() + safe_lines([first.columns])], rows)


def _listed(host: Host, name: str, state: State) -> Listed:
    key, built = Key(TABLE, name), host.library.built
    users = sorted(other.name for other, each in built.items() if key in each.references)
    return Listed(host.tables.get(name), state, built[key].written.origin, users)


def _require_allowed(host: Host, key: Key, origin: Origin) -> None:
    saved = host.library.saved.get(key)
    if key in host.library.from_files:
        place = "a file"
    elif origin is Origin.API and saved and saved.origin != Origin.API:
        place = "the console"
    else:
        return
    raise RequestError(
        409, "read_only", f"The table {key.name} was made in {place}. Change it there."
    )

"""Runs and calls as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from marshmallow import Schema

from connector.database.paging import Page
from connector.runs.record import to_json
from connector.schema_fields import Time

BYTE_ORDER_MARK = "\ufeff"  # Without it, Excel does not read the file as UTF-8.
LONGEST_CELL = 32_000  # Excel spills a longer one into a new row, where it could start a formula.
FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")
CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def as_csv(
    schema: Schema,
    hidden: Collection[str],
    read_page: Callable[[str | None], Page[Any]],
    zone: ZoneInfo,
) -> Iterator[bytes]:
    """One piece a page. The first page is read at once, so a bad filter fails before any output."""
    names = [field.data_key or name for name, field in schema.fields.items() if name not in hidden]
    times = [name for name, field in schema.fields.items() if isinstance(field, Time)]

    def row(item: Any) -> list[Any]:
        shown = schema.dump(item)
        for name in filter(shown.get, times):
            shown[name] = (
                f"{datetime.fromisoformat(shown[name]).astimezone(zone):%Y-%m-%d %H:%M:%S}"
            )
        return [_cell(shown[name]) for name in names]

    def pieces(page: Page[Any]) -> Iterator[bytes]:
        yield BYTE_ORDER_MARK.encode() + _lines([list(map(_cell, names)), *map(row, page.items)])
        while page.next_cursor:
            page = read_page(page.next_cursor)
            yield _lines(map(row, page.items))

    return pieces(read_page(None))


def safe_lines(rows: Iterable[Iterable[Any]]) -> bytes:
    return _lines([_cell(value) for value in row] for row in rows)


def _cell(value: Any) -> str:
    if value is None or value in ([], {}):
        return ""
    if isinstance(value, int | float):
        return to_json(value)
    text = CONTROL.sub("", value) if isinstance(value, str) else to_json(value)
    if len(text.encode("utf-16-le")) > 2 * LONGEST_CELL:  # Excel counts an emoji as two.
        text = text.encode("utf-16-le")[: 2 * LONGEST_CELL].decode("utf-16-le", "ignore") + " [cut]"
    return f"'{text}" if FORMULA.match(text) else text


def _lines(rows: Iterable[list[str]]) -> bytes:
    output = io.StringIO()
    csv.writer(output, quoting=csv.QUOTE_ALL).writerows(rows)
    return output.getvalue().encode()

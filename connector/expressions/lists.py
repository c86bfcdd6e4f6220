"""Chooses from a list of records, such as the bookings or contacts in a reply."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import phonenumbers

FULL_NUMBER = re.compile(r"\+[0-9]{7,15}")


def each(records: Any, field: Any) -> list[Any]:
    """The values of one field. A record that lacks it gives none."""
    return list(_values(_listed(records), _path(field)))


def where(records: Any, fields: Any, test: Callable[[Any], bool]) -> list[Any]:
    """The records in which a value of any of the fields passes the test."""
    paths = [_path(field) for field in (fields if isinstance(fields, list) else [fields])]
    return [
        record
        for record in _listed(records)
        if any(test(value) for path in paths for value in _values(record, path))
    ]


def is_full_number(value: Any) -> bool:
    return isinstance(value, str) and FULL_NUMBER.fullmatch(value) is not None


def is_same_number(written: Any, full: str, region: str) -> bool:
    """However it is written. Without a country code, it is taken to be of the region."""
    try:
        number = phonenumbers.parse(str(written), region)
    except phonenumbers.NumberParseException:
        return False
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164) == full


def _listed(records: Any) -> list[Any]:
    """A step that gave no result is an empty list."""
    if records and not isinstance(records, list):
        raise TypeError
    return records or []


def _path(field: Any) -> list[str]:
    if not isinstance(field, str):
        raise TypeError
    return field.split(".")


def _values(value: Any, path: list[str]) -> Iterator[Any]:
    """A list on the way stands for each of its items."""
    if isinstance(value, list):
        for item in value:
            yield from _values(item, path)
    elif not path:
        yield from () if value is None else (value,)
    elif isinstance(value, Mapping):
        yield from _values(value.get(path[0]), path[1:])

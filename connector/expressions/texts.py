"""Reshapes text for other systems. A result's size is checked before it is built."""

import html
from datetime import date, time
from typing import Any

import phonenumbers

LONGEST_TEXT = 65_536


def text_of(value: Any) -> str:
    if not isinstance(value, str | int | float | date | time):
        raise TypeError
    return str(value)


def whole_number(value: Any) -> int:
    """Also from text, which is how platforms send call variables."""
    number = float(value)
    if isinstance(value, bool) or not number.is_integer():
        raise ValueError
    return int(number)


def cut(value: Any, length: Any) -> str:
    if (most := whole_number(length)) < 0:
        raise ValueError
    return text_of(value)[:most]


def last(value: Any, length: Any) -> str:
    return cut(text_of(value)[::-1], length)[::-1]


def escape(value: Any) -> str:
    """For a field that is read as HTML, or as Slack's markup. Quotes stay, as Slack needs."""
    if len(text := text_of(value)) > LONGEST_TEXT:
        raise ValueError
    return html.escape(text, quote=False)


def replace(value: Any, old: Any, new: Any) -> str:
    text, old, new = text_of(value), text_of(old), text_of(new)
    growth = text.count(old) * (len(new) - len(old))
    if not old or (growth > 0 and len(text) + growth > LONGEST_TEXT):
        raise ValueError
    return text.replace(old, new)


def join(items: Any, separator: Any = ", ") -> str:
    """Null and empty items are left out. One value alone counts as a list of one."""
    listed = items if isinstance(items, list | tuple) else [items]
    texts = [text_of(item) for item in listed if item is not None and item != ""]
    between = text_of(separator)
    if sum(map(len, texts)) + len(between) * (len(texts) - 1) > LONGEST_TEXT:
        raise ValueError
    return between.join(texts)


def national(value: Any, *, region: str) -> str:
    """The digits after the country code, which every way of writing the number holds."""
    try:
        number = phonenumbers.parse(text_of(value), region)
    except phonenumbers.NumberParseException:
        raise ValueError from None
    if not phonenumbers.is_possible_number(number):
        raise ValueError
    return phonenumbers.national_significant_number(number)

"""Turns a value into text."""

from collections.abc import Mapping
from typing import Any

import msgspec


def _plain(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else str(value)


encode = msgspec.json.Encoder(enc_hook=_plain).encode


def as_text(value: Any) -> str:
    """Text as it is, and anything else as compact JSON."""
    if isinstance(value, str):
        return value
    encoded = encode(value)
    # A date or a decimal encodes as a JSON string, whose quotes are no part of it.
    return str(msgspec.json.decode(encoded)) if encoded[:1] == b'"' else encoded.decode()

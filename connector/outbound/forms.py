"""Values as a query or a form."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

from connector.expressions.templates import as_text

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"


def form_encoded(values: Mapping[str, Any]) -> str:
    """A list repeats its key; an object is sent as JSON."""
    pairs = [
        (key, as_text(item))
        for key, value in values.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]
    return urlencode(pairs, quote_via=quote)

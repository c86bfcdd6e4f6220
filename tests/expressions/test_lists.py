"""Choosing from a list of records, and the text functions that go with it."""

import html
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connector.expressions.language import Expression, ExpressionError

ROWS = [
    {"id": 1, "start": "2027-03-09T15:00:00.000Z", "phone": "(202) 555-0142"},
    {"id": 2, "start": "2027-03-09 10:00:00", "phone": "+44 20 2555 0142", "mobile": None},
    {"id": 3, "mobile": "+1 202-555-0142 x12", "items": [{"value": "a"}, {"value": "b"}]},
    {"id": 4, "phone": "unlisted"},
    "not a record",
]


def value(source, **scope):
    return Expression(source, ZoneInfo("America/Chicago")).evaluate({"rows": ROWS, **scope})


@pytest.mark.parametrize(
    ("test", "ids"),
    [
        ("'id', '2'", [2]),
        ("'start', '2027-03-09T09:00:00-06:00'", [1]),
        ("'start', '>', '2027-03-09T15:00:00Z'", [2]),
        ("'phone', '+12025550142'", [1]),
        ("'phone', '!=', '+12025550142'", [2, 4]),
        ("['phone', 'mobile'], '+12025550142'", [1, 3]),
        ("'items.value', 'b'", [3]),
        ("'mobile', null", []),
    ],
)
def test_where_keeps_the_records_that_match(test, ids):
    assert value(f"each(where(rows, {test}), 'id')") == ids


@pytest.mark.parametrize(
    "source",
    ["where('text', 'id', 1)", "where(rows, 1, 1)", "where(rows, 'id', '~', 1)", "each(rows, 1)"],
)
def test_a_wrong_use_says_what_is_needed(source):
    with pytest.raises(ExpressionError, match="needs a list"):
        value(source)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text(), st.integers(0, 9))
def test_escaped_text_has_no_markup_and_last_keeps_the_end(text, length):
    escaped = value("escape(text)", text=text)
    assert not {"<", ">"} & set(escaped)
    assert html.unescape(escaped) == text
    assert value("last(text, n)", text=text, n=length) == text[max(0, len(text) - length) :]

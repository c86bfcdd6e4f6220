"""Text is reshaped for other systems, and never grows large."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connector.expressions.language import Expression, ExpressionError
from connector.expressions.templates import Template
from connector.expressions.texts import LONGEST_TEXT


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("cut('Printer jam', 7)", "Printer"),
        ("cut(12345, '3')", "123"),
        ("replace('A-1-2', '-', '')", "A12"),
        ("join(['red', null, '', 0])", "red, 0"),
        ("join('red', '/')", "red"),
        ("national('+12025550142')", "2025550142"),
        ("national('020 7946 0123')", "2079460123"),
    ],
)
def test_in_britain(source, expected):
    assert Template(f"{{{source}}}", region="GB").render({}) == expected


@pytest.mark.parametrize(
    "source", ["cut('a', -1)", "cut(null, 1)", "replace('a', '', 'b')", "national('101')"]
)
def test_a_wrong_value_is_an_error_that_names_the_function(source):
    with pytest.raises(ExpressionError, match=source.partition("(")[0]):
        Expression(source).evaluate({})


@given(st.integers(2, 600), st.integers(0, 600))
def test_a_result_is_whole_up_to_the_limit_and_refused_past_it(count, length):
    scope = {"text": "a" * count, "items": ["a"] * count, "long": "b" * length}
    sizes = {
        "replace(text, 'a', long)": count * length,
        "join(items, long)": count + (count - 1) * length,
    }
    for source, size in sizes.items():
        if size <= LONGEST_TEXT:
            assert len(Expression(source).evaluate(scope)) == size
        else:
            with pytest.raises(ExpressionError, match="at most"):
                Expression(source).evaluate(scope)

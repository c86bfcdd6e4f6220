"""The expression language."""

import ast
import contextlib
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connector.expressions.language import Expression, ExpressionError, MissingVariable

NAMES = '(person_name == "John"\n or person_name == "Jack"\n or person_name == "Jonathan")'
PHRASES = (
    '("voicemail" in user_utterance or "after the tone" in user_utterance\n'
    ' or "not available" in user_utterance or "NO-USER-INPUT" in user_utterance)'
)


@pytest.mark.parametrize(
    ("source", "name", "true_for", "false_for"),
    [
        ('(caller == "1234")', "caller", "1234", "999"),
        ('(caller == "1234")', "caller", "1234", 1234),
        ("(language == 'es')", "language", "es", "en"),
        ('variable == "value1"', "variable", "value1", "x"),
        ('variable == "value2"', "variable", "value2", "x"),
        ('sex == "male"', "sex", "male", "female"),
        ("customer_name", "customer_name", "Lucy", ""),
        ("age > 18", "age", 19, 18),
        ('str(age) == "18"', "age", 18, 19),
        ('user_utterance == "male" and age > 18', "age", 30, 18),
        (NAMES, "person_name", "Jack", "Jill"),
        ('person_name.startswith("J")', "person_name", "Jill", "jill"),
        ('"leave a message" in user_utterance', "user_utterance", "do leave a message", "hi"),
        (PHRASES, "user_utterance", "NO-USER-INPUT", "hello"),
        ("duration < 40", "duration", 39, 40),
    ],
)
def test_live_hub_examples_work_as_written(source, name, true_for, false_for):
    condition = Expression(source)
    assert condition.holds({"user_utterance": "male", name: true_for})
    assert not condition.holds({"user_utterance": "male", name: false_for})


SCOPE = {
    "result": {"slots": [{"at": 9}, {"at": 10}], "from": "A", "_id": 7, "items": 2, "a b": 3},
    "from": "+1",
    "in": "x",
    "digits": "AB-12",
    "n": 5,
    "text": " Hi ",
}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("result.slots[-1].at", 10),
        ("result.from + from", "A+1"),
        ("result._id + result.items + result['a b']", 12),
        ("in", "x"),
        ("digits(digits)", "A B 1 2"),
        ("len(result.slots) * 2 - 1", 3),
        ("[n / 2, n // 2, n % 2, -n]", [2.5, 2, 1, -5]),
        ("[true, False, null, None, TRUE]", [True, False, None, None, True]),
        ("1 < n <= 5 != 4", True),
        ("1 < n < 3", False),
        ("n not in (1, 2)", True),
        ("n is not null", True),
        ("'true from #'", "true from #"),
        ("text.strip().lower() == “hi”", True),
        ("text.lstrip().upper() + text.rstrip()", "HI  Hi"),
        ("digits.endswith(['1', '2'])", True),
        ("int('4') + float('.5')", 4.5),
        ("n == 5\nand text", " Hi "),
        ("nickname or 'there'", "there"),
        ("not nickname and not result.nothing", True),
        ("bool(nickname)", False),
        ("'a' if nickname else 'b'", "b"),
        ("vip == true or n == 5", True),
        ("spoken('1999-03-09')", "Tuesday, March 9, 1999"),
        ("spoken('1999-03-09T15:30:00')", "Tuesday, March 9, 1999 at 3:30 PM"),
        ("spoken('00:00')", "12 AM"),
        ("utc('2027-03-09T15:00:00-06:00')", "2027-03-09T21:00:00Z"),
        ("plus_days('2027-02-27', 2)", "2027-03-01"),
        ("plus_days('2027-03-01T09:00:00', -1)", "2027-02-28T09:00:00"),
        ("digits('d.a-1@x.io')", "d dot a dash 1 at x dot i o"),
        ("digits(-12.5)", "minus 1 2 point 5"),
        ("digits('202.555-0142')", "2 0 2 5 5 5 0 1 4 2"),
        ("0 or null", 0),
        ("'false' or null", "false"),
        ("not 'False' and ('a' if 'false' else 'b') == 'b'", True),
        ("'' or null", None),
        ("utc(nothing_known) or null", None),
    ],
)
def test_evaluates(source, expected):
    assert Expression(source).evaluate(SCOPE) == expected


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("it == 1234", "1234", True),
        ("it > 9", "10", True),
        ("it in [1, 2.5]", "2.50", True),
        ("it == true", "True", True),
        ("it == 2134", "02134", False),
        ("it == true", "1", False),
        ("it", "false", False),
    ],
)
def test_a_variable_sent_as_text_is_compared_by_its_meaning(source, text, expected):
    assert Expression(source).holds({"it": text}) is expected


def test_this_years_date_is_spoken_without_its_year():
    day = date.today().replace(month=3, day=9).isoformat()
    assert Expression("spoken(day)").evaluate({"day": day}).endswith("March 9")


def test_names_are_the_root_variables_without_functions():
    expression = Expression("digits(result.id) == from and len(len) and true")
    assert expression.names == {"result", "from", "len"}
    assert isinstance(expression.tree, ast.BoolOp)


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("eta", "eta"),
        ("result.eta", "result.eta"),
        ("result.slots[9]", "result.slots[9]"),
        ("text.upper", "text.upper"),
        ("eta != 1 or n == 0", "eta"),
    ],
)
def test_a_missing_variable_is_named(source, name):
    with pytest.raises(MissingVariable) as raised:
        Expression(source).evaluate(SCOPE)
    assert raised.value.name == name


def test_attributes_of_python_objects_are_never_read():
    with pytest.raises(MissingVariable):
        Expression("day.year").evaluate({"day": date(2027, 1, 1)})


@pytest.mark.parametrize(
    ("source", "mend"),
    [
        (" ", "empty"),
        ("a = 1", "=="),
        ("a && b", "`and`"),
        ("a == 'x", "quotes"),
        ("a # b", "cannot be read"),
        ("{a} == 1", "without braces"),
        ("a.__class__", "not allowed"),
        ("open('x')", "There is no open"),
        ("a.format(b)", "There is no format"),
        ("len(a, b)", "takes 1"),
        ("9 ** 9", "not allowed"),
        ("1 << 9", "not allowed"),
        ("[x for x in a]", "cannot be read"),
        ("f'{a}'", "not allowed"),
        ("a" + "+a" * 100, "nested"),
        ("a" * 5000, "Shorten"),
    ],
)
def test_a_wrong_expression_is_refused_with_its_mend(source, mend):
    with pytest.raises(ExpressionError, match=mend):
        Expression(source)


@pytest.mark.parametrize(
    "source",
    [
        "int(pin)",
        "pin > 1",
        "pin * 99",
        "pin % 1",
        "spoken(pin)",
        "utc('2027-03-09')",
        "1 / 0",
        "long + long",
        "[long, long]",
        "big * big * big",
    ],
)
def test_a_run_time_fault_holds_no_value(source):
    with pytest.raises(ExpressionError) as raised:
        Expression(source).evaluate({"pin": "s3cret", "long": "x" * 40_000, "big": 10**20})
    assert "s3cret" not in str(raised.value)
    assert not isinstance(raised.value, MissingVariable)


FORMS = [
    *(f"({{}} {sign} {{}})" for sign in ("+", "-", "*", "/", "%", "<", "==", "in", "and", "or")),
    *(f"{name}({{}})" for name in ("str", "int", "float", "len", "spoken", "digits", "utc")),
    *("plus_days({}, {})", "({}).strip({})", "({}).startswith({})", "({})[{}]", "[{}, {}]"),
]
SOURCES = st.recursive(
    st.sampled_from(["a", "b", "a.k", "gone", "0", "1e308", "'x'", "'0001-01-01T00:00+09:00'"]),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=6,
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("k"), inner),
    max_leaves=3,
)


@settings(max_examples=400)
@given(SOURCES | st.text(max_size=20), VALUES, VALUES)
def test_nothing_but_an_expression_error_is_ever_raised(source, a, b):
    with contextlib.suppress(ExpressionError):
        Expression(source).evaluate({"a": a, "b": b})


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("101 * 3.3", "333.3"),
        ("0.1 + 0.2", "0.3"),
        ("100.1 - 100", "0.1"),
        ("0.3 / 0.1", "3.0"),
        ("0.3 // 0.1", "3.0"),
        ("-1.1 % 1", "0.9"),
        ("int(19.99 * 100)", "1999"),
        ("true * 1.5", "1.5"),
        ("7 // 2", "3"),
    ],
)
def test_arithmetic_on_decimals_is_exact(source, expected):
    assert str(Expression(source).evaluate({})) == expected

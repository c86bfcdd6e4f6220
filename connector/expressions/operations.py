"""Everything an expression can do to a value. No operation builds a large one."""

import ast
import operator
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

LONGEST_TEXT = 65_536
LARGEST_NUMBER = 10**30
LONGEST_SPELLED = 200


@dataclass(frozen=True, slots=True)
class Operation:
    apply: Callable[..., Any]
    needs: str  # Told to the builder when it goes wrong, in place of an error that holds values.
    arguments: tuple[int, ...] = (1,)


def _moment(value: Any) -> date | datetime | time:
    text = str(value).strip()
    if text[2:3] == ":":
        return time.fromisoformat(text)
    return date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)


def _spoken_time(moment: datetime | time) -> str:
    minutes = f":{moment.minute:02}" if moment.minute else ""
    return f"{moment.hour % 12 or 12}{minutes} {'AM' if moment.hour < 12 else 'PM'}"


def _spoken(value: Any) -> str:
    moment = _moment(value)
    if isinstance(moment, time):
        return _spoken_time(moment)
    day = f"{moment:%A, %B} {moment.day}"
    if moment.year != date.today().year:
        day = f"{day}, {moment.year}"
    return f"{day} at {_spoken_time(moment)}" if isinstance(moment, datetime) else day


def _digits(value: Any) -> str:
    text = _text(value)
    if len(text) > LONGEST_SPELLED:
        raise ValueError
    return " ".join(character for character in text if character.isalnum())


def _utc(value: Any) -> str:
    moment = _moment(value)
    if not isinstance(moment, datetime) or moment.tzinfo is None:
        raise ValueError
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def _plus_days(value: Any, days: Any) -> str:
    moment = _moment(value)
    if isinstance(moment, time):
        raise ValueError
    return (moment + timedelta(days=operator.index(days))).isoformat()


def _text(value: Any) -> str:
    if not isinstance(value, str | int | float | date | time):
        raise TypeError
    return str(value)


def _number(value: Any) -> Any:
    if not isinstance(value, int | float) or not abs(value) <= LARGEST_NUMBER:
        raise ValueError
    return value


def _add(left: Any, right: Any) -> Any:
    if isinstance(left, str) and len(left) + len(right) <= LONGEST_TEXT:
        return left + right
    return _number(left) + _number(right)


def _arithmetic(sign: str, apply: Callable[[Any, Any], Any]) -> Operation:
    return Operation(
        lambda left, right: apply(_number(left), _number(right)),
        f"`{sign}` needs two numbers of at most 30 digits, and cannot divide by zero. "
        "Convert text with int() or float().",
    )


def _ordering(sign: str, apply: Callable[[Any, Any], Any]) -> Operation:
    return Operation(apply, f"`{sign}` needs two numbers or two texts. Convert one with int().")


def _trimming(apply: Callable[[str, str | None], str]) -> Operation:
    def trim(text: str, characters: str | None = None) -> str:
        if characters is not None and len(characters) > LONGEST_SPELLED:
            raise ValueError
        return apply(text, characters)

    return Operation(trim, f".{apply.__name__}() needs text. Convert it with str().", (0, 1))


def _testing(apply: Callable[[str, Any], bool]) -> Operation:
    def test(text: str, part: Any) -> bool:
        return apply(text, tuple(part) if isinstance(part, list) else part)

    return Operation(test, f".{apply.__name__}() needs text on both sides. Convert it with str().")


def _list(*items: Any) -> list[Any]:
    if sum(len(_text(item)) for item in items if item is not None) > LONGEST_TEXT:
        raise ValueError
    return list(items)


LIST = Operation(_list, "A list may hold only short texts, numbers, true, false and null.")

FUNCTIONS = {
    "str": Operation(_text, "str() needs a text, a number, true or false."),
    "int": Operation(int, "int() needs a number, or text that is a whole number."),
    "float": Operation(float, "float() needs a number, or text that is one."),
    "bool": Operation(bool, "bool() needs one value."),
    "len": Operation(len, "len() needs a text, a list or an object."),
    "spoken": Operation(_spoken, "spoken() needs an ISO date or time, such as 2027-03-09."),
    "digits": Operation(
        _digits, f"digits() needs a number, or a text of at most {LONGEST_SPELLED} characters."
    ),
    "utc": Operation(_utc, "utc() needs a time with its offset, such as 2027-03-09T15:00-06:00."),
    "plus_days": Operation(_plus_days, "plus_days() needs an ISO date and a whole number.", (2,)),
}

METHODS = {
    "lower": Operation(str.lower, ".lower() needs text. Convert it with str().", (0,)),
    "upper": Operation(str.upper, ".upper() needs text. Convert it with str().", (0,)),
    "strip": _trimming(str.strip),
    "lstrip": _trimming(str.lstrip),
    "rstrip": _trimming(str.rstrip),
    "startswith": _testing(str.startswith),
    "endswith": _testing(str.endswith),
}

_EQUAL = Operation(operator.eq, "`==` cannot compare these values.")
_UNEQUAL = Operation(operator.ne, "`!=` cannot compare these values.")
_MEMBERSHIP = "`in` needs a list or an object on its right, or text on both sides."

OPERATORS: dict[type[ast.AST], Operation] = {
    ast.Add: Operation(_add, "`+` needs two numbers or two short texts. Convert one with str()."),
    ast.Sub: _arithmetic("-", operator.sub),
    ast.Mult: _arithmetic("*", operator.mul),
    ast.Div: _arithmetic("/", operator.truediv),
    ast.FloorDiv: _arithmetic("//", operator.floordiv),
    ast.Mod: _arithmetic("%", operator.mod),
    ast.USub: Operation(lambda value: -_number(value), "`-` needs a number."),
    ast.Eq: _EQUAL,
    ast.NotEq: _UNEQUAL,
    ast.Is: _EQUAL,
    ast.IsNot: _UNEQUAL,
    ast.Lt: _ordering("<", operator.lt),
    ast.LtE: _ordering("<=", operator.le),
    ast.Gt: _ordering(">", operator.gt),
    ast.GtE: _ordering(">=", operator.ge),
    ast.In: Operation(lambda item, whole: item in whole, _MEMBERSHIP),
    ast.NotIn: Operation(lambda item, whole: item not in whole, _MEMBERSHIP),
}

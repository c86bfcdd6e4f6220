"""The `min`, `max` and `choices` of a date or time. "Tomorrow" is worked out for each request."""

import operator
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from marshmallow import ValidationError

from connector.tools.arguments.dates import Calendar
from connector.tools.arguments.fields import Reading

Point = date | time | datetime
MUCH_LATER = timedelta(days=800, minutes=1)  # Another year, month, weekday and minute.
KEPT = {"min": operator.ge, "max": operator.le}


@dataclass(frozen=True, slots=True)
class Limit:
    text: str
    find: Callable[[str, datetime], Point]
    fixed: Point | None  # None when it moves with the day or the hour.

    @classmethod
    def of(cls, text: str, kind: str, calendar: Calendar, now: datetime) -> "Limit":
        """A `datetime` takes a moment, a whole day, or a time that holds on every day."""
        find: Callable[[str, datetime], Point] = calendar.clock if kind == "time" else calendar.day
        if kind == "datetime":
            find = getattr(calendar, calendar.states(text, now))
        point = find(text, now)
        with suppress(ValidationError):
            if point == find(text, now + MUCH_LATER):
                return cls(text, find, point)
        return cls(text, find, None)

    def at(self, reading: Reading) -> Point:
        if self.fixed is not None:
            return self.fixed
        if self not in reading.limits:
            try:
                reading.limits[self] = self.find(self.text, reading.now)
            except ValidationError:
                reading.warn(f"The limit {self.text!r} has no clear meaning today. Rewrite it.")
                raise ValidationError("could not be checked against its limits.") from None
        point: Point = reading.limits[self]
        return point

    def __str__(self) -> str:
        return f'"{self.text}"' if self.fixed is None else written(self.fixed)


@dataclass(frozen=True, slots=True)
class Between:
    limits: dict[str, Limit]  # By "min" and "max".

    @property
    def moves(self) -> bool:
        return any(limit.fixed is None for limit in self.limits.values())

    def is_crossed(self) -> bool:
        if self.moves or len(self.limits) == 1:
            return False
        low, high = (str(self.limits[key]) for key in KEPT)
        # A time of day limits each day, so it cannot cross a date.
        return ("-" in low) == ("-" in high) and low[: len(high)] > high

    def __call__(self, value: str, reading: Reading) -> None:
        points = {key: limit.at(reading) for key, limit in self.limits.items()}
        if not all(KEPT[key](*_comparable(value, point)) for key, point in points.items()):
            span = describe_range(
                *(written(points[key]) if key in points else None for key in KEPT)
            )
            raise ValidationError(f"must be {span}. Tell the caller, and ask again.")


@dataclass(frozen=True, slots=True)
class Among:
    limits: list[Limit]
    refusal: str

    @property
    def moves(self) -> bool:
        return any(limit.fixed is None for limit in self.limits)

    def __call__(self, value: str, reading: Reading) -> None:
        if not any(value == written(limit.at(reading)) for limit in self.limits):
            raise ValidationError(self.refusal)


def describe_range(low: Any, high: Any) -> str:
    if low is None or high is None:
        return f"at most {high}" if low is None else f"at least {low}"
    return f"from {low} to {high}"


def written(point: Point) -> str:
    if isinstance(point, datetime):
        return f"{point:%Y-%m-%dT%H:%M}"
    if isinstance(point, time):
        return point.isoformat("seconds" if point.second else "minutes")
    return point.isoformat()


def _comparable(value: str, point: Point) -> tuple[Any, Any]:
    if isinstance(point, datetime):
        return datetime.fromisoformat(value).timestamp(), point.timestamp()
    if isinstance(point, time):
        return time.fromisoformat(value.rpartition("T")[2][:8]), point
    return date.fromisoformat(value[:10]), point

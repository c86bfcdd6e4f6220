"""Reads a length of time, such as "two weeks" or "an hour and a half"."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, timedelta

UNITS = {
    "year": ("months", 12),
    "month": ("months", 1),
    "fortnight": ("days", 14),
    "week": ("days", 7),
    "day": ("days", 1),
    "hour": ("minutes", 60),
    "h": ("minutes", 60),
    "minute": ("minutes", 1),
}
COUNTS = {"a": 1.0, "an": 1.0, "half a": 0.5, "half an": 0.5, "a half": 0.5, "half": 0.5}
COUNTS |= {"a quarter of an": 0.25, "quarter of an": 0.25, "3 quarters of an": 0.75}
COUNTS |= {"a quarter": 0.25, "1/4": 0.25, "1/2": 0.5, "3/4": 0.75}
COUNTS |= {"a couple of": 2.0, "a couple": 2.0, "a pair of": 2.0}
HALF = " and a half"
PIECE = re.compile(
    rf"({'|'.join(COUNTS)}|\d{{1,4}}(?:\.\d\d?)?)({HALF})? (?:more )?({'|'.join(UNITS)})s?\b"
    rf"({HALF}(?! h))?(?: and | |$)"
)
SPAN = rf"[\w ./]*?\b(?:{'|'.join(UNITS)})s?(?:{HALF})?"  # Where one may be, for larger patterns.


@dataclass(frozen=True, slots=True)
class Span:
    months: int
    days: int
    minutes: int

    def added_to(self, day: date, sign: int) -> date:
        """The months and days only."""
        return add_months(day, sign * self.months) + timedelta(sign * self.days)


def find_span(text: str) -> Span | None:
    """None unless all of `text` is one, of whole months, days and minutes."""
    totals = {"months": 0.0, "days": 0.0, "minutes": 0.0}
    position = 0
    while position < len(text):
        piece = PIECE.match(text, position)
        if piece is None:
            return None
        count = COUNTS.get(piece[1]) or float(piece[1])
        unit, size = UNITS[piece[3]]
        if "couple" in piece[1] and unit != "minutes":
            return None  # "A couple of days" names no day.
        totals[unit] += (count + (0.5 if piece[2] or piece[4] else 0)) * size
        position = piece.end()
    if not all(total.is_integer() for total in totals.values()):
        return None
    return Span(**{unit: int(total) for unit, total in totals.items()})


def add_months(day: date, months: int) -> date:
    """A month after 31 January is the last day of February."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))

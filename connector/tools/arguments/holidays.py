"""The days that callers know by name."""

from calendar import FRIDAY, MONDAY, SUNDAY, THURSDAY
from datetime import date, timedelta

from dateutil.easter import easter

FIXED = {
    "christmas": (12, 25),
    "xmas": (12, 25),
    "boxing day": (12, 26),
    "christmas day": (12, 25),
    "christmas eve": (12, 24),
    "new years day": (1, 1),
    "new years eve": (12, 31),
    "halloween": (10, 31),
    "valentines day": (2, 14),
    "saint patricks day": (3, 17),
    "st patricks day": (3, 17),
}
AFTER_EASTER = {"good friday": -2, "easter": 0, "easter sunday": 0, "easter monday": 1}
# Other countries keep these on other days. Each is the first such weekday from a date on.
AMERICAN = {
    "martin luther king day": (1, 15, MONDAY),
    "presidents day": (2, 15, MONDAY),
    "mothers day": (5, 8, SUNDAY),
    "memorial day": (5, 25, MONDAY),
    "fathers day": (6, 15, SUNDAY),
    "independence day": (7, 4, None),
    "labor day": (9, 1, MONDAY),
    "veterans day": (11, 11, None),
    "thanksgiving": (11, 22, THURSDAY),
    "thanksgiving day": (11, 22, THURSDAY),
    "black friday": (11, 23, FRIDAY),
}
NAMES = (*FIXED, *AFTER_EASTER, *AMERICAN)
# Easter, and in some of them Christmas, follows another calendar here.
ORTHODOX_REGIONS = frozenset(
    {"BG", "BY", "CY", "EG", "ET", "GE", "GR", "MD", "ME", "MK", "RO", "RS", "RU", "UA"}
)


def is_clear(name: str, region: str) -> bool:
    return region == "US" if name in AMERICAN else region not in ORTHODOX_REGIONS


def holiday(name: str, year: int) -> date:
    if name in FIXED:
        return date(year, *FIXED[name])
    if name in AMERICAN:
        month, number, weekday = AMERICAN[name]
        day = date(year, month, number)
        return day if weekday is None else day + timedelta((weekday - day.weekday()) % 7)
    return easter(year) + timedelta(AFTER_EASTER[name])

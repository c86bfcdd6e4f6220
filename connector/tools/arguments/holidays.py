"""The days that callers know by name."""

import re
from calendar import FRIDAY, MONDAY, SUNDAY, THURSDAY
from datetime import date, timedelta

from dateutil.easter import easter

# Each name is a pattern. Apostrophes are gone by now.
FIXED = {
    "(?:christmas|xmas)(?: day)?": (12, 25),
    "(?:christmas|xmas) eve": (12, 24),
    "boxing day": (12, 26),
    "new year|new years? day": (1, 1),
    "new years? eve|nye": (12, 31),
    "halloween": (10, 31),
    "(?:saint )?valentines?(?: day)?": (2, 14),
    "saint (?:patrick|paddy|patty)s?(?: day)?": (3, 17),
    "april fools(?: day)?": (4, 1),
    "earth day": (4, 22),
    "international workers day": (5, 1),
    "cinco de mayo": (5, 5),
    "juneteenth": (6, 19),
    "canada day": (7, 1),
    "all saints day": (11, 1),
    "groundhog day": (2, 2),
}
AFTER_EASTER = {
    "mardi gras|(?:shrove|fat) tuesday|pancake day": -47,
    "ash wednesday": -46,
    "palm sunday": -7,
    "(?:maundy|holy) thursday": -3,
    "good friday": -2,
    "holy saturday": -1,
    "easter(?: sunday| day)?": 0,
    "easter monday": 1,
    "pentecost|whit sunday": 49,
    "whit monday": 50,
}
# Other countries keep these on other days. Each is the first such weekday from a date on.
AMERICAN = {
    "(?:martin luther kings?|mlk)(?: jr)? day": (1, 15, MONDAY),
    "presidents? day": (2, 15, MONDAY),
    "mothers day": (5, 8, SUNDAY),
    "memorial day": (5, 25, MONDAY),
    "fathers day": (6, 15, SUNDAY),
    "independence day": (7, 4, None),
    "labou?r day": (9, 1, MONDAY),
    "(?:columbus|indigenous peoples) day": (10, 8, MONDAY),
    "veterans day": (11, 11, None),
    "thanksgiving(?: day)?": (11, 22, THURSDAY),
    "black friday": (11, 23, FRIDAY),
    "cyber monday": (11, 26, MONDAY),
}
NAMES = (*FIXED, *AFTER_EASTER, *AMERICAN)
# Easter, and in some of them Christmas, follows another calendar here.
ORTHODOX_REGIONS = frozenset(
    {"BG", "BY", "CY", "EG", "ET", "GE", "GR", "MD", "ME", "MK", "RO", "RS", "RU", "UA"}
)


def clear_name(said: str, region: str) -> str | None:
    """The one of `NAMES` that was said, unless the region may keep it on another day."""
    name = next(name for name in NAMES if re.fullmatch(name, said))
    is_clear = region == "US" if name in AMERICAN else region not in ORTHODOX_REGIONS
    return name if is_clear else None


def holiday(name: str, year: int) -> date:
    if name in FIXED:
        return date(year, *FIXED[name])
    if name in AMERICAN:
        month, number, weekday = AMERICAN[name]
        day = date(year, month, number)
        return day if weekday is None else day + timedelta((weekday - day.weekday()) % 7)
    return easter(year) + timedelta(AFTER_EASTER[name])

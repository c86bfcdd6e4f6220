"""The days that callers know by name, and that fall on one date wherever they are kept."""

from datetime import date, timedelta

from dateutil.easter import easter

FIXED = {
    "christmas": (12, 25),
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
NAMES = (*FIXED, *AFTER_EASTER)
# Easter, and in some of them Christmas, follows another calendar here.
ORTHODOX_REGIONS = frozenset(
    {"BG", "BY", "CY", "EG", "ET", "GE", "GR", "MD", "ME", "MK", "RO", "RS", "RU", "UA"}
)


def holiday(name: str, year: int) -> date:
    if name in FIXED:
        return date(year, *FIXED[name])
    return easter(year) + timedelta(AFTER_EASTER[name])

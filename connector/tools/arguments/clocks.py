"""Reads the words that name a time of day."""

import re
from dataclasses import dataclass
from datetime import time

from marshmallow import ValidationError

CLOCK = re.compile(
    r"(?P<at>(?:at |for )?(?:around |about |exactly )|at |for )?"
    r"(?:(?:a )?(?P<shift>half|quarter|3 quarters|\d\d?)(?P<unit> min(?:ute)?s?)?"
    r" (?P<way>past|after|to|till|before) )?"
    r"(?:(?:12(?::00)? (?:oclock |pm (?=noon)|am (?=midn))?)?(?P<named>noon|midday|midnight)"
    r"|(?P<hour>\d\d?)(?:(?P<mark>[:. ]| h |)(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?)?"
    r"(?P<oclock> oclock| h|(?<=\d\d\d\d) (?:hours|hrs)|(?<=:\d\d) (?:hours|hrs))?"
    r"(?: (?P<half>[ap])m?)?)(?: sharp| exactly)?"
)
# The hours on the dial that each part of the day has, before noon and after it.
PARTS = {
    "morning": (range(1, 12), ()),
    "lunchtime": ((11,), (12, 1, 2)),
    "afternoon": ((), (12, *range(1, 8))),
    "evening": ((12,), range(4, 12)),
    "night": ((12, *range(1, 5)), range(5, 12)),
}
SHIFTS = {"quarter": 15, "half": 30, "3 quarters": 45}
# The first hour that is taken for the morning when minutes follow it. "Eight thirty" may be dinner.
WRITTEN_MORNING = 8
SAID_MORNING = 10


@dataclass(frozen=True, slots=True)
class Clock:
    written: time
    is_certain: bool = True  # False when it may be before noon or after it.
    is_late: bool = False  # It comes after the midnight that ends the evening.
    is_midnight: bool = False  # The word, which may mean either end of a day.

    def time(self) -> time:
        if not self.is_certain:
            raise ValidationError(
                "could be morning or evening. Send it with am or pm, and ask the caller only if "
                "that is unclear."
            )
        return self.written


def find_clock(text: str, part: str | None, *, is_expected: bool) -> Clock | None:
    """None unless all of `text` is a time. Bare numbers are one only where one `is_expected`."""
    found = CLOCK.fullmatch(text)
    if found is None or not _is_clock(found, is_expected or part is not None):
        return None
    shift = _shift(found)
    hour = _hour(found, part)
    if shift is None or hour is None:
        return None
    minutes = hour * 60 + int(found["minute"] or 0) + shift
    if shift < 0 and hour % 12 == 0 and found["half"]:
        return None  # "Quarter to 12 am" may be either quarter to twelve.
    return Clock(
        time(*divmod(minutes % (24 * 60), 60), int(found["second"] or 0)),
        is_certain=bool(part or found["half"] or found["named"]) or _is_24_hour(found),
        is_late=part in ("evening", "night") and 0 <= minutes < 12 * 60,
        is_midnight=found["named"] == "midnight" and minutes >= 0,
    )


def _is_clock(found: re.Match[str], is_expected: bool) -> bool:
    """Whether the numbers could not as well be a year, a day or a count."""
    if found["named"] or found["mark"] in (":", " h ") or found["oclock"] or found["way"]:
        return True
    if found["at"] == "for " and not found["half"]:
        return False  # "Tonight for 6" may be six people.
    if is_expected or (found["at"] or "").startswith("at"):
        return True
    if found["half"]:
        return int(found["hour"]) <= 12 or found["mark"] in (None, ".")
    return found["mark"] == "." and int(found["hour"]) > 12


def _is_24_hour(found: re.Match[str]) -> bool:
    hour = int(found["hour"])
    if hour >= 12 or found["hour"].startswith("0"):
        return True
    if found["mark"] in (":", " h "):
        return hour >= WRITTEN_MORNING
    return hour >= SAID_MORNING and bool(found["minute"] or found["way"] or found["oclock"] == " h")


def _shift(found: re.Match[str]) -> int | None:
    """The minutes of "ten past" or "quarter to"."""
    if not found["way"]:
        return 0
    is_past = found["way"] in ("past", "after")
    minutes = SHIFTS.get(found["shift"]) or int(found["shift"])
    if (
        (found["minute"] and not found["unit"])
        or not 0 < minutes < 60
        or (found["shift"] == "half" and not is_past)
    ):
        return None
    if not is_past and found["shift"].isdigit() and not (found["unit"] or found["at"] == "at "):
        # "10 to 11" is also a span of hours.
        return -minutes if minutes > 12 and int(found["hour"] or 12) <= 12 else None
    return minutes if is_past else -minutes


def _hour(found: re.Match[str], part: str | None) -> int | None:
    """On the 24-hour clock. None when the words contradict each other."""
    half = found["half"]
    if found["named"]:
        hour, half = 12, "a" if found["named"] == "midnight" else "p"
    else:
        hour = int(found["hour"])
    if hour > 23:
        return None
    dial = hour % 12 or 12
    halves = {"a", "p"}
    if half:
        halves &= {half}
    if hour != dial:
        halves &= {"p" if hour else "a"}
    if part:
        halves &= {each for each, hours in zip("ap", PARTS[part], strict=True) if dial in hours}
    if len(halves) == 2:
        return hour
    return dial % 12 + (12 if "p" in halves else 0) if halves else None

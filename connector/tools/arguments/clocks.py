"""Reads the words that name a time of day."""

import re
from dataclasses import dataclass
from datetime import time

from marshmallow import ValidationError

CLOCK = re.compile(
    r"(?P<at>(?:at |for )?(?:about |exactly )|at |for )?"
    r"(?:(?:a )?(?P<shift>half|quarter|3 quarters|\d\d?)(?P<unit> minutes?)?"
    r" (?P<way>past|after|to|before) )?"
    r"(?:(?:12(?::00)? (?:oclock |pm (?=noon)|am (?=midn))?)?(?P<named>noon|midnight)"
    r"|(?P<hour>\d\d?)(?:(?P<mark>[:. ]| h |)(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?)?"
    r"(?P<oclock> oclock| h|(?:(?<=\d{4})|(?<=\d[:.]\d\d)) hours)?"
    r"(?: (?P<half>[ap])m?)?)(?: sharp| exactly| about)?"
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
UNMARKED_MORNING = re.compile(r"(?<![\d:Tt+-])([89]|1[01])(:\d\d)(?![\d:])")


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


def as_24_hour(written: str) -> str:
    """Marks `9:00` as the morning. It is, where a tool's author wrote it and no caller said it."""
    return UNMARKED_MORNING.sub(lambda found: f"{found[1]:0>2}{found[2]}:00", written)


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
    """Whether it is written as nobody says a time of the evening. "8:30" may be dinner."""
    hour = int(found["hour"])
    if hour > 12 or found["hour"].startswith("0"):
        return True
    if hour == 12:
        return found["way"] in (None, "past", "after")
    is_marked = found["second"] or found["mark"] == " h " or found["oclock"] in (" h", " hours")
    return hour >= 10 and bool(is_marked)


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
    if found["way"] == "after" and found["named"] == "noon" and minutes < 8 and not found["unit"]:
        return None  # "3 after noon" may be 3 in the afternoon.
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

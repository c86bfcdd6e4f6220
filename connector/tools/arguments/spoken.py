"""Finds the time of day and the day in a phrase that a caller said."""

import calendar
import re
import threading
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Any

from marshmallow import ValidationError

LONGEST_PHRASE = 80
MOST_NUMBERS = 6
# Trying every language that dateparser knows takes seconds.
LANGUAGES = (("en",), ("es", "fr", "de", "pt", "it", "nl"))
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
NEAR_DAYS = {"today": 0, "tomorrow": 1, "yesterday": -1}

COUNTS = (
    "one|first two|second three|third four|fourth five|fifth six|sixth seven|seventh eight|eighth "
    "nine|ninth ten|tenth eleven|eleventh twelve|twelfth thirteen|thirteenth fourteen|fourteenth "
    "fifteen|fifteenth sixteen|sixteenth seventeen|seventeenth eighteen|eighteenth "
    "nineteen|nineteenth twenty|twentieth"
)
NUMBERS = {word: n for n, words in enumerate(COUNTS.split(), 1) for word in words.split("|")}
NUMBERS |= {"thirty": 30, "thirtieth": 30, "forty": 40, "fifty": 50, "ninety": 90}
NUMBER_WORDS = re.compile(rf"\b(?:(twenty|thirty|forty|fifty)[ -])?({'|'.join(NUMBERS)})\b")

PLAIN_PHRASE = re.compile(r"[\w ,./:'’-]+")
PART_OF_DAY = re.compile(r"\b(?:in the |at |(this ))?(morning|afternoon|evening|(to)?night)\b")
CLOCK = re.compile(
    r"(?:\bat )?(?<![\w/:.-])(?:(?P<word>(?:12 )?(?:noon|midday|midnight))"
    r"|(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d))?(?::00)?"
    r" ?(?:o['’]?clock ?)?(?P<half>[ap])\.? ?m\b\.?"
    r"|(?P<bare_hour>\d\d?)(?::(?P<bare_minute>\d\d)(?::\d\d)?| ?o['’]?clock))"
    r"|\bat (?P<lone_hour>\d\d?)\b(?![:./-])"
)
WEEKDAY = re.compile(
    r"\b(?:(this coming|this|next|coming|last) )?"
    r"(mon|tue|wed|thu|fri|sat|sun)(?:s|r|rs|day|sday|nesday|rsday|urday)?\b\.?"
)
VAGUE = re.compile(
    r"\b(half|quarter|past|to|till|until|before|between|or|a 2th|\d(st|nd|rd|th) \w+day (of|in))\b"
)
DAY_OF_MONTH = re.compile(r"(?:the )?(\d\d?)(?:st|nd|rd|th)")
FROM_NOW = re.compile(r"(in|en|dans|em|tra|over) [^:]*|.* (ago|later)|(.* from )?now")
SPACED_CLOCK = re.compile(r"(^|at |day |morrow )(\d\d?) (\d\d)(?= ?[ap]\.? ?m\b| in the |$)")

_parsing = threading.Lock()  # dateparser's caches are not safe across threads.


@dataclass(frozen=True, slots=True)
class Phrase:
    day: str  # What is left once the time of day is taken out.
    clock: time | None


def split_phrase(text: str) -> Phrase | None:
    """None for text that is too long or odd to be a date, before any time is spent on it."""
    if len(text) > LONGEST_PHRASE or not PLAIN_PHRASE.fullmatch(text):
        return None
    if len(re.findall(r"\d+", text)) > MOST_NUMBERS:
        return None
    text = " ".join(text.lower().split()).replace("half an hour", "30 minutes")
    text = text.replace("day before yesterday", "2 days ago").replace("right now", "now")
    text = re.sub(r"(?<!^in )\b(\d\d)h(\d\d)?\b", lambda m: f"{m[1]}:{m[2] or '00'}", text)
    text = NUMBER_WORDS.sub(_in_digits, text)
    if VAGUE.search(text):
        return None
    text = SPACED_CLOCK.sub(r"\1\2:\3", text)
    half = None
    if part := PART_OF_DAY.search(text):
        half = "a" if part[2] == "morning" else "n" if part[2].endswith("night") else "p"
        before = re.sub(r"(?:^|(?<=day )|(?<=morrow ))(\d\d?) $", r"at \1 ", text[: part.start()])
        text = f"{before}{'today' if part[1] or part[3] else ''}{text[part.end() :]}"
    found = CLOCK.search(text)
    rest = f"{text[: found.start()]} {text[found.end() :]}" if found else text
    day = " ".join(word for word in rest.replace(",", " ").split() if word not in ("on", "at", "."))
    return Phrase(day, _clock(found, half) if found else None)


def _in_digits(words: re.Match[str]) -> str:
    ordinal = words[2].endswith(("st", "nd", "rd", "th"))
    return f"{NUMBERS.get(words[1], 0) + NUMBERS[words[2]]}{'th' if ordinal else ''}"


def _clock(found: re.Match[str], half: str | None) -> time:
    if found["word"]:
        return time(0 if "midnight" in found["word"] else 12)
    written = found["hour"] or found["bare_hour"] or found["lone_hour"]
    hour, minute = int(written), int(found["minute"] or found["bare_minute"] or 0)
    half = found["half"] or half
    if hour > 23 or minute > 59 or (half == "a" and hour > 12):
        raise ValidationError("is not a time of day. Ask the caller for the time again.")
    if half == "n":
        half = "p" if 5 < hour < 12 else "a"
    if half and hour <= 12:
        return time(hour % 12 + (12 if half == "p" else 0), minute)
    # Few who say "2:30" mean the night, and "at 9" may be either.
    if not written.startswith("0") and hour <= (7 if found["bare_minute"] else 11):
        raise ValidationError("could be morning or evening. Give it with am or pm.")
    return time(hour, minute)


def find_day(text: str, today: date, order: str, *, future: bool) -> date | timedelta | None:
    """The day that `text` names, or for "in 20 minutes" the time from now."""
    if text in NEAR_DAYS:
        return today + timedelta(NEAR_DAYS[text])
    named = WEEKDAY.search(text)
    if not named:
        return _parsed_day(text, today, order, future)
    weekday = [name[:3] for name in WEEKDAYS].index(named[2])
    rest = f"{text[: named.start()]} {text[named.end() :]}".strip()
    ahead = weekday - today.weekday()
    if rest in ("next week", "of next week"):
        return today + timedelta(ahead + 7)
    if rest:
        day = find_day(rest, today, order, future=future)
        if isinstance(day, date) and day.weekday() != weekday:
            raise ValidationError("names a weekday and a date that differ. Ask which is meant.")
        return day
    if named[1] == "last":
        return today - timedelta(-ahead % 7 or 7)
    return today + timedelta(ahead % 7 or (7 if named[1] == "next" else 0))


def _parsed_day(text: str, today: date, order: str, future: bool) -> date | timedelta | None:
    if text.isdigit() or not text:
        return None
    if bare := DAY_OF_MONTH.fullmatch(text):
        coming = (today + timedelta(days) for days in range(62))
        return next((day for day in coming if day.day == int(bare[1])), None)
    order = "YMD" if re.match(r"\d{4}\b", text) else order
    # dateparser keeps every distinct base for good, so there is only one a day.
    base = datetime.combine(today, time(12))
    found = _parse(text, base, order)
    if found is None or found.date_obj.tzinfo:
        return None
    moment: datetime = found.date_obj
    if found.period == "time":
        return moment - base if FROM_NOW.fullmatch(text) else None
    if "day" not in found.parts or re.fullmatch(r"(next|this|last) week", text):
        return None
    day = moment.date()
    if "year" in found.parts:
        # "3/9/55" is a date of birth.
        born = not future and today.year + 20 < day.year < 2100 and str(day.year) not in text
        return day.replace(year=day.year - 100) if born and "year" not in text else day
    if "month" not in found.parts:
        return None
    years = range(today.year - 1, today.year + 2)
    days = [
        day.replace(year) for year in years if day.day <= calendar.monthrange(year, day.month)[1]
    ]
    possible = [each for each in days if each >= today or not future]
    return min(possible, key=lambda each: abs(each - today), default=None)


def _parse(text: str, base: datetime, order: str) -> Any:
    with _parsing:
        for languages in LANGUAGES:
            try:
                found = _parser(languages, base, order).get_date_data(text)
            except (ValueError, OverflowError):
                return None
            if found.date_obj:
                return found
    return None


@lru_cache(maxsize=32)
def _parser(languages: tuple[str, ...], base: datetime, order: str) -> Any:
    from dateparser.date import DateDataParser

    settings: Any = {
        "RELATIVE_BASE": base,
        "DATE_ORDER": order,
        "RETURN_TIME_AS_PERIOD": True,
        "PARSERS": ["relative-time", "absolute-time"],
    }
    return DateDataParser(languages=list(languages), settings=settings, try_previous_locales=False)


def load_languages() -> None:
    """Pay for the import and the word lists now. Text that is no date visits them all."""
    for text in ("9 march", "in 2 days", "mañana", "no date at all"):
        _parsed_day(text, date.today(), "MDY", False)

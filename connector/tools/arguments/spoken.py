"""Finds the day and the time in a phrase that a caller said, if every word of it is understood."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from text_to_num import alpha2digit  # type: ignore[import-untyped]

from connector.tools.arguments.clocks import Clock, find_clock
from connector.tools.arguments.days import LONE_WEEKDAY, Days
from connector.tools.arguments.languages import MONTHS, WEEKDAYS, translations
from connector.tools.arguments.numbers import LANGUAGES
from connector.tools.arguments.spans import SPAN, Span, find_span

LONGEST_PHRASE = 80
MOST_WORDS = 16
SHORT_FORMS = {name[:3]: name for name in (*MONTHS, *WEEKDAYS)}
SHORT_FORMS |= {"sept": "september", "tues": "tuesday", "weds": "wednesday", "thur": "thursday"}
SHORT_FORMS |= {"thurs": "thursday", "tmrw": "tomorrow", "tmr": "tomorrow", "tonite": "tonight"}
MONTH = "|".join(MONTHS)

# Applied in order: the first to what was said, the second once its numbers are digits.
SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<![a-z])([ap])(?: ?\. ?| )m\b(?: ?\.)?", r"\1m"),
        (r"\bin the (?=[ap]m\b)", ""),
        (r"\bupcoming\b", "coming"),
        (r"\bprevious (?=week|month|year)", "last "),
        (r"(?<![a-z])o['’ ]? ?clock", "oclock"),
        (r"\bmid[ -](?=day|night)", "mid"),
        (r"(?<=[a-z])(?:['’]s(?= day| eve| time)|s['’](?= time))", "s"),
        (r"’", "'"),
        (r"[ -]?ish( [ap]m)?\b", r"\1 sharp"),  # Neither changes the time.
        (r"@", " at "),
        (r"(?<=\d) ?: ?(?=\d)", ":"),
        (r"\b(?:approximately|roughly)\b", "about"),
    )
]
TIDYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\d)(?:st|nd|rd)\b", "th"),
        (r"(?<=\d)\.?(?!th\b)(?=[a-z])(?![a-z]+[/.-]\d+$)|(?<=[a-z])(?=\d)", " "),
        (r"(?<=[a-z])\.(?= |,|$)|\.$|[,()]", " "),
        (rf"(?<![\d/.-])\b({MONTH})[/.-](\d\d?)\b(?![/.-])", r"\1 \2"),
        (rf"(?<![\d/.-])\b(\d\d?)[/.-]({MONTH})\b(?![/.-])", r"\1 \2"),
    )
]
PART_OF_DAY = re.compile(
    r"\b(?:in the |in |at |on the |(?P<which>this |last (?=night)))?(?:early |late )?"
    r"(?P<to>to(?=night))?(?P<part>morning|lunchtime|afternoon|evening|night)\b(?: of\b)?"
)
NOW = re.compile(
    r"(?:right |just )?now|at (?:this|the present) time|at (?:the|this) moment|at present"
)
WAIT = re.compile(
    rf"in (?:about |around )?(?P<ahead>{SPAN})(?: time| from now)?"
    rf"|(?:about |around )?(?P<span>{SPAN}) (?:from now|hence|(?P<ago>ago))"
)
MISLEADING = re.compile(r"\bone (morning|afternoon|evening|night)")  # It is not one o'clock.
MAR = re.compile(r"mar\b")
MARTES = ("es", "fr", "it")  # "Mar 9" is also Tuesday the 9th in these languages.
DAY_EDGES = re.compile(r"^(?:- )?(?:on |for )?| -$")


@dataclass(frozen=True, slots=True)
class Phrase:
    day: date | None = None
    clock: Clock | None = None
    is_weekday: bool = False  # The day is only a weekday, so it comes again in a week.


@dataclass(frozen=True, slots=True)
class Wait:
    """A time counted from now."""

    span: Span
    sign: int = 1


def understand(text: str, days: Days, kind: str) -> Phrase | Wait | None:
    """None unless the phrase has exactly one meaning for a parameter of type `kind`."""
    if len(text) > LONGEST_PHRASE:
        return None
    text = " ".join(unicodedata.normalize("NFC", text).lower().split())
    for pattern, replacement in SPELLINGS:
        text = pattern.sub(replacement, text)
    english = re.sub(r"\boh\b", "zero", re.sub(r"(?<=[a-z])-(?=[a-z])", " ", text))
    if MISLEADING.search(text) or (LANGUAGES.get(days.region) in MARTES and MAR.match(text)):
        return None
    meanings: set[Phrase | Wait] = set()
    # In German, "12:30 am 9.3." is not in the night.
    if not (days.region in ("DE", "AT", "CH") and re.search(r" am \d", text)):
        meanings.update(_meanings(alpha2digit(english, "en", 0), days, kind))
    if not meanings:
        # Who says "el 4/5" in the US may mean either order.
        days = replace(days, order=None) if days.order == "MDY" else days
        for translation in set(translations(text)):
            meanings.update(_meanings(translation, days, kind))
    return meanings.pop() if len(meanings) == 1 else None


def _meanings(text: str, days: Days, kind: str) -> Iterator[Phrase | Wait]:
    text = re.sub(r"[a-z]+", lambda word: SHORT_FORMS.get(word[0], word[0]), text)
    for pattern, replacement in TIDYING:
        text = pattern.sub(replacement, text)
    text = " ".join(text.split())
    if wait := _wait(text):
        yield wait
        return
    part = None
    if said := PART_OF_DAY.search(text):
        part = said["part"]
        day = "yesterday" if said["which"] == "last " else "today"
        text = text.replace(said[0], day if said["which"] or said["to"] else "", 1)
    words = text.split()
    if len(words) > MOST_WORDS:
        return
    if kind != "time" and (whole := _day(words, days)):
        yield whole
        if kind == "date":
            return
    for clock_words, day_words in _splits(words):
        is_expected = kind == "time" and not day_words
        clock = find_clock(" ".join(clock_words), part, is_expected=is_expected)
        if clock and (phrase := _day(day_words, days) if day_words else Phrase()):
            yield replace(phrase, clock=clock)


def _wait(text: str) -> Wait | None:
    if NOW.fullmatch(text):
        return Wait(Span(0, 0, 0))
    found = WAIT.fullmatch(text)
    span = find_span(found["ahead"] or found["span"]) if found else None
    return Wait(span, -1 if found["ago"] else 1) if found and span and span.minutes else None


def _day(words: list[str], days: Days) -> Phrase | None:
    text = DAY_EDGES.sub("", re.sub(r"^on (?=\d\d?$)", "the ", " ".join(words)))
    day = days.find(text)
    weekday = LONE_WEEKDAY.fullmatch(text)
    return Phrase(day, is_weekday=bool(weekday and not weekday["which"])) if day else None


def _splits(words: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Each way to part the words into a time and a day."""
    for position in range(len(words)):
        yield words[position:], words[:position]
        if position:
            yield words[:position], words[position:]
        # "Friday at 3 pm, March 12"
        if position > 1 and words[0] in WEEKDAYS and not words[position][0].isdigit():
            yield words[1:position], [words[0], *words[position:]]

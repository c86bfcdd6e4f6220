"""Finds secrets in a transcript: spaced, spelled out, or with their numbers in words.

A word can be read in several ways ("twenty one" is 21 or 201, and "oh" is a zero or a letter), so
every reading is followed for as long as it spells the start of a secret.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date

from connector.privacy.encodings import Span

Reading = tuple[str, int]  # What some words spell, and the index of the word after them.

SHORTEST = 3
LONGEST = 32  # Nobody reads out more, and the limit keeps the time linear.
MOST_FILLERS = 6
# A written date is one word, so that the PIN 2027 leaves 2027-03-09 alone.
WORD = re.compile(r"\d{4}-\d\d-\d\d(?!\d)|\d\d?/\d\d?/\d{4}(?!\d)|[^\W_]+")
ORDINAL = re.compile(r"(\d\d?)(?:st|nd|rd|th)")


def _numbered(words: str, start: int = 0, step: int = 1) -> dict[str, int]:
    return {word: start + step * index for index, word in enumerate(words.split())}


UNITS = _numbered("one two three four five six seven eight nine", 1)
UNITS |= _numbered("first second third fourth fifth sixth seventh eighth ninth", 1)
TENS = _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
NUMBERS = {
    "zero": 0,
    **UNITS,
    **TENS,
    **_numbered("ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen", 10),
    **_numbered("tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth", 10),
    **_numbered("seventeenth eighteenth nineteenth twentieth", 17),
    **{"nineteen": 19, "thirtieth": 30},
}
SCALES = {"hundred": 100, "thousand": 1000}
REPEATS = {"double": 2, "triple": 3, "treble": 3, "quadruple": 4}
SOUND_ALIKES = {"oh": 0, "o": 0, "nought": 0, "won": 1, "to": 2, "too": 2, "for": 4, "ate": 8}
OTHER_DIGITS = {
    **_numbered("cero uno dos tres cuatro cinco seis siete ocho nueve"),
    **_numbered("zéro un deux trois quatre cinq six sept huit neuf"),
    **_numbered("null eins zwei drei vier fünf sechs sieben acht neun"),
}
MONTHS = _numbered(
    "january february march april may june july august september october november december", 1
)
LETTER_NAMES = (
    "alpha alfa bravo charlie delta echo foxtrot golf hotel india juliet juliett kilo lima mike "
    "november oscar papa quebec romeo sierra tango uniform victor whiskey whisky xray yankee zulu "
    "ay bee cee dee gee jay kay oh pee tee vee zee zed"
)
# What may come between two parts of a secret, as when the agent says "okay" halfway through.
FILLER_WORDS = (
    "um umm uh er erm ah hmm mm mhm huh and then of the is it s dash hyphen space dot point slash "
    "underscore at sign exclamation mark capital uppercase lowercase small letter number "
    "ok okay yes yeah right got go on user customer caller human agent assistant ai bot"
)
FILLERS = frozenset(FILLER_WORDS.split())
LETTERS = {name: name[0] for name in LETTER_NAMES.split()}
DIGITS = {word: str(value) for word, value in (SOUND_ALIKES | OTHER_DIGITS | MONTHS).items()}


def find_spoken(secrets: Iterable[str], text: str) -> list[Span]:
    wanted = {form for secret in secrets for form in _forms(secret)}
    wanted = {form for form in wanted if SHORTEST <= len(form) <= LONGEST}
    if not wanted:
        return []
    starts = {form[:length] for form in wanted for length in range(1, len(form) + 1)}
    found = list(WORD.finditer(text))
    words = [_folded(word[0]) for word in found]
    readings = [_readings(words, index) for index in range(len(words))]
    spans: list[Span] = []
    index = 0
    while index < len(words):
        runs = _longest_match(words, readings, index, starts, wanted)
        spans += [(found[first].start(), found[after - 1].end()) for first, after in runs]
        index = runs[-1][1] if runs else index + 1
    return spans


def _longest_match(
    words: Sequence[str],
    readings: Sequence[list[Reading]],
    first: int,
    starts: set[str],
    wanted: set[str],
) -> tuple[Span, ...]:
    """The runs of words, without the fillers between them, that spell a secret from `first`."""
    best: tuple[Span, ...] = ()
    pending: list[tuple[str, tuple[Span, ...]]] = [
        (spelled, ((first, after),)) for spelled, after in readings[first] if spelled in starts
    ]
    seen = set()
    while pending:
        spelled, runs = pending.pop()
        run_start, end = runs[-1]
        if (spelled, end) in seen:
            continue
        seen.add((spelled, end))
        if spelled in wanted and (not best or end > best[-1][1]):
            best = runs
        for index in range(end, min(end + MOST_FILLERS + 1, len(words))):
            kept, start = (runs[:-1], run_start) if index == end else (runs, index)
            for more, after in readings[index]:
                if spelled + more in starts:
                    pending.append((spelled + more, (*kept, (start, after))))
            if words[index] not in FILLERS:
                break
    return best


def _readings(words: Sequence[str], index: int) -> list[Reading]:
    word, after = words[index], index + 1
    readings = [(word, after)]
    if word in NUMBERS:
        readings += [(str(value), end) for value, end in _numbers(words, index)]
    if word in DIGITS:
        readings.append((DIGITS[word], after))
    if word in LETTERS:
        readings.append((LETTERS[word], after))
    if word in REPEATS and after < len(words) and words[after] not in REPEATS:
        following = _readings(words, after)
        readings += [(one * REPEATS[word], end) for one, end in following if len(one) == 1]
    elif len(word) == 1:
        # "B as in boy", and "B for boy".
        for link in (["as", "in"], ["for"], ["like"]):
            example = after + len(link)
            if words[after:example] == link and example < len(words) and words[example][0] == word:
                readings.append((word, example + 1))
    elif word[0].isdigit() and (ordinal := ORDINAL.fullmatch(word)):
        readings.append((ordinal[1], after))
    return readings


def _numbers(words: Sequence[str], index: int) -> Iterator[tuple[int, int]]:
    """Each number below a million that starts at `index`, and the index after it."""
    thousands = rest = 0
    previous = ""
    for after, word in enumerate(words[index : index + 12], index + 1):
        follows_scale = previous in (*SCALES, "and")
        if word in NUMBERS and (not previous or follows_scale):
            rest += NUMBERS[word]
        elif word in UNITS and previous in TENS:
            rest += UNITS[word]
        elif word == "hundred" and 0 < rest < 100:
            rest *= 100
        elif word == "thousand" and rest and not thousands:
            thousands, rest = rest * 1000, 0
        elif word != "and" or previous not in SCALES:
            return
        previous = word
        if word != "and":
            yield thousands + rest, after


def _forms(secret: str) -> Iterator[str]:
    """The letters and digits that a caller would say. The model may have passed them as words."""
    if len(secret) > LONGEST * 8:
        return
    words = [_folded(word) for word in WORD.findall(secret)]
    yield "".join(words)
    spelled, index = "", 0
    while index < len(words):
        more, index = max(reversed(_readings(words, index)), key=lambda reading: reading[1])
        spelled += more
    yield spelled
    if "-" in secret:
        with suppress(ValueError):
            yield from _date_forms(date.fromisoformat(secret))


def _date_forms(day: date) -> Iterator[str]:
    for first, second in ((day.month, day.day), (day.day, day.month)):
        for year in (str(day.year), f"{day:%y}"):
            yield from (f"{first}{second}{year}", f"{first:02}{second:02}{year}")


def _folded(word: str) -> str:
    if word.isdecimal() and not word.isascii():
        return "".join(str(int(digit)) for digit in word)
    return word.casefold().replace("-", "").replace("/", "")

"""Reads numbers as a region writes them, and numbers and digits that were said in words."""

import math
import re
import unicodedata
from typing import Any

from marshmallow import ValidationError
from text_to_num import alpha2digit  # type: ignore[import-untyped]

LONGEST_NUMBER = 40
LONGEST_WORDS = 200
EXACT_FLOATS = 2**53

# By the Unicode CLDR: the regions whose main language writes one and a half as 1,5.
DECIMAL_COMMA = re.compile(
    "AD|AL|AM|AO|AR|AT|AW|AX|AZ|BA|BE|BF|BG|BI|BJ|BL|BN|BO|BR|BY|CD|CF|CG|CI|CL|CM|CO|CR|CV|CY|CZ|"
    "DE|DJ|DK|DZ|EC|EE|ES|FI|FO|FR|GA|GE|GF|GL|GN|GP|GQ|GR|GW|HR|HT|HU|ID|IS|IT|KG|KZ|LA|LB|LT|LU|"
    "LV|LY|MA|MC|MD|ME|MF|MK|MQ|MR|MU|MZ|NA|NC|NL|NO|PF|PL|PM|PT|RE|RO|RS|RU|RW|SC|SE|SI|SJ|SK|SM|"
    "SN|SR|ST|TG|TJ|TL|TM|TN|TR|UA|UY|UZ|VA|VE|VN|WF|XK|YT|ZA"
)
# Only a region's own language is tried beside English: "once" is 11 in Spanish.
LANGUAGE_REGIONS = {
    "es": "ES MX AR BO CL CO CR CU DO EC GT HN NI PA PE PR PY SV UY VE",
    "fr": "FR MC LU",
    "de": "DE AT CH LI",
    "pt": "PT BR",
    "it": "IT SM",
    "nl": "NL",
}
LANGUAGES = {
    region: language for language, regions in LANGUAGE_REGIONS.items() for region in regions.split()
}

PLAIN = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?")
# "1,200" fits neither: a model may have written it in English or in the region's own way.
WITH_POINT = re.compile(r"(?![+-]?\d+,\d{3}$)[+-]?[1-9]\d{0,2}([, ])\d{3}(\1\d{3})*(\.\d+)?")
WITH_COMMA = re.compile(r"[+-]?([1-9]\d{0,2}([. ])\d{3}(\2\d{3})*(,\d+)?|\d+,(?!\d{3}$)\d+)")
SCALES = {"dozen": 12, "hundred": 100, "k": 1000, "thousand": 1000, "million": 10**6}
SCALES |= {"billion": 10**9, "trillion": 10**12, "lakh": 10**5, "crore": 10**7, "doz": 12}
SCALED = re.compile(rf"(.+?)(?: |(?<=\d))({'|'.join(SCALES)})(?:(?<=doz|zen|akh|ore)s)?")
SHARES = {"half": 2, "quarter": 4, "quarters": 4}
FRACTION = re.compile(r"(?:(.+) and )?(?:half|(\w+) (over .+|(?:\w+ty )?\w+ths?|quarters?|half))")
SCALE_AND_REST = re.compile(r"(\d{1,3} (?:hundred|thousand|million))(?: and)? (\d.*)")
VAGUE_AMOUNT = re.compile(r"(hundred|thousand|illion)s\b")
LONG_SCALE = re.compile(r"[br]illion")  # In the other languages, a thousand times as much or more.
# Applied in order, to English.
WORDING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^(?:just|only|exactly) |(?<=dozen) of$", ""),
        (r"(?<=ty) ?- ?(?=[a-z])|(?<=[a-z]) ?- ?(?=half|quarter|dozen|[a-z]+ths\b)", " "),
        (r"^(one|a) ?- ?(?=[a-z]+th$)", "one "),
        (r"^(?:a |one )?(half|quarter) (?:of )?(?:a )?(?=dozen|[a-z]+illion)", r"one \1 "),
        (r"\ba (?=half|quarter|[a-z]+th$|dozen|hundred|thousand|[a-z]+illion|lakh|crore)", "one "),
        (r"^(?=point )", "zero "),
        (r"\boh\b(?=.)|(?<=.)\boh\b|\bnaught\b", "zero"),
    )
]
DIGIT = r"(zero|oh|one|two|three|four|five|six|seven|eight|nine|\d)"
DIGIT_BY_DIGIT = re.compile(rf"{DIGIT}( {DIGIT}){{2,}}")  # "Two three" may be two or three.
REPEATED = re.compile(rf"\b(double|triple) {DIGIT}\b")
# "Two hundred five" may be the digits 205 or 2005.
NOT_DIGITS = re.compile(r"hundred|thousand|illion|point|and")


def read_number(value: Any, region: str = "US") -> int | float:
    if isinstance(value, str):
        value = _written(value, region) if len(value) <= LONGEST_WORDS else None
    if type(value) is int and abs(value) < 2**63:
        return value
    if type(value) is float and math.isfinite(value):
        return value
    raise ValidationError("must be a number. Send it in plain digits, such as 1250 or 12.5.")


def read_integer(value: Any, region: str = "US") -> int:
    try:
        number = read_number(value, region)
        if isinstance(number, int) or (number.is_integer() and abs(number) <= EXACT_FLOATS):
            return int(number)
    except ValidationError:
        pass
    raise ValidationError("must be a whole number in plain digits. Ask the caller if unsure.")


def spoken_digits(text: str) -> str | None:
    """Gives 0142 for "oh one forty-two". None unless all of the text is digits."""
    if len(text) > LONGEST_WORDS or NOT_DIGITS.search(text := text.lower()):
        return None
    text = re.sub(r"\boh?\b", "zero", " ".join(text.replace("-", " ").split()))
    text = REPEATED.sub(lambda said: f", {said[2]}," * (2 if said[1] == "double" else 3), text)
    digits = re.sub(r"[ ,]", "", alpha2digit(text.removesuffix("."), "en", 0))
    return digits if digits.isascii() and digits.isdigit() else None


def _written(text: str, region: str) -> int | float | None:
    if text.isdecimal():
        return _plain(text)
    spaced = " ".join(text.lower().split())
    if DECIMAL_COMMA.fullmatch(region):
        if WITH_COMMA.fullmatch(spaced):
            return _plain(re.sub(r"[. ]", "", spaced).replace(",", "."))
    elif WITH_POINT.fullmatch(spaced):
        return _plain(re.sub(r"[, ]", "", spaced))
    if PLAIN.fullmatch(text):
        return _plain(text)
    spaced = spaced.removesuffix(".")
    readings = {_english(spaced, region)}
    if region in LANGUAGES:
        if LONG_SCALE.search(spaced):
            return None
        readings.add(_in_words(spaced, LANGUAGES[region]))
    readings.discard(None)
    return readings.pop() if len(readings) == 1 else None


def _plain(text: str) -> int | float | None:
    if len(text) > LONGEST_NUMBER or not PLAIN.fullmatch(text):
        return None
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def _in_words(text: str, language: str) -> int | float | None:
    if re.search(r"[\d,.+]|^-", text):
        return None
    digits = alpha2digit(text, language, 0).replace(",", ".")
    # The library writes a German ordinal as "3.".
    return None if digits.endswith(".") else _plain(digits)


def _english(text: str, region: str) -> int | float | None:
    if VAGUE_AMOUNT.search(text):
        return None
    if DIGIT_BY_DIGIT.fullmatch(text):
        return _plain(spoken_digits(text) or "")
    # Other fractions may be dates.
    if written := re.fullmatch(r"(?:(\d+)(?: and | |-))?([1357])/([248])", text):
        share = int(written[2]) / int(written[3])
        return int(written[1] or 0) + share if share < 1 else None
    if glyph := re.fullmatch(r"(\d*) ?([¼½¾⅕⅖⅗⅘⅛⅜⅝⅞])", text):
        return int(glyph[1] or 0) + unicodedata.numeric(glyph[2])
    if signed := re.fullmatch(r"(?:minus |negative |−)(?!minus|negative|[−+-])(.+)", text):
        size = _written(signed[1], region)
        return size and -size
    for pattern, replacement in WORDING:
        text = pattern.sub(replacement, text)
    if decimal := re.fullmatch(r"(\w+) point (\d+)", text):
        return _plain(f"{alpha2digit(decimal[1], 'en', 0)}.{decimal[2]}")
    number = _amount(text)
    if number is None and (mixed := SCALE_AND_REST.fullmatch(text)):  # "3 hundred and 21"
        large, rest = _english(mixed[1], region), _written(mixed[2], region)
        fits = large and rest and rest < SCALES[mixed[1].split()[1]]
        number = large + rest if large and rest and fits else None
    if number is None and (scaled := SCALED.fullmatch(text)):
        count = _amount(scaled[1])
        if count is None and re.fullmatch(r"\d+([.,]\d\d?)?|\d hundred", scaled[1]):
            count = _written(scaled[1], region)
        if count is not None and count < (1000 if SCALES[scaled[2]] >= 1000 else 100):
            number = round(count * SCALES[scaled[2]], 6)
            number = int(number) if number == int(number) else number
    return number


def _amount(text: str) -> int | float | None:
    fraction = FRACTION.fullmatch(text)
    if fraction is None:
        # The library would take the scale of "two point five million" for more decimals.
        return None if "point" in text and SCALED.fullmatch(text) else _in_words(text, "en")
    whole = _plain(fraction[1]) or _in_words(fraction[1], "en") if fraction[1] else 0
    # "A million and a half" is not 1000000.5.
    if not isinstance(whole, int) or not 0 <= whole < 1000:
        return None
    share = _share(fraction[2] or "one", fraction[3] or "half")
    return None if share is None else round(whole + share, 9)


def _share(count: str, parts: str) -> float | None:
    """Three "fifths", or three "over five". None for a third, which no decimal states exactly."""
    above = _plain(count) or _in_words(count, "en")
    if parts.startswith("over "):
        below = _plain(parts[5:]) or _in_words(parts[5:], "en")
    elif parts in SHARES:
        below = SHARES[parts]
    elif parts.endswith("s") == (above == 1) or parts.endswith(("dth", "onth")):
        return None  # "Twenty fifth" and "one hundredth" are ordinals.
    else:
        below = _plain(alpha2digit(parts.removesuffix("s"), "en", 0).removesuffix("th"))
    if not above or not below or above >= below or above * 10**6 % below:
        return None
    return above / below

"""When two cells are the same value: whatever their case, accents or spelling of a phone number."""

import re
import unicodedata

import phonenumbers

ACCENT = re.compile(r"[\u0300-\u036f\u200b-\u200f\u202a-\u202e\u2066-\u2069]")
# Letters and marks that Unicode does not take apart.
PLAIN = str.maketrans("øłđðħı’‘`‐‑‒–—", "olddhi'''-----") | str.maketrans({"æ": "ae", "œ": "oe"})
PHONE = re.compile(r"(?:tel:)?[(+ ]{0,3}\d(?:[ ()./-]{0,3}\d){6,16}")
NOT_DIGIT = re.compile(r"\D")
LAST_DIGITS = 7  # Every spelling of a number ends in these.


def folded(text: str) -> str:
    text = text.casefold()
    if not text.isascii():
        text = ACCENT.sub("", unicodedata.normalize("NFKD", text)).translate(PLAIN).casefold()
    return " ".join(text.split())


def rough(text: str) -> str:
    """The same for all values that are the same, and for a few others. It is quick to work out."""
    text = folded(text)
    return NOT_DIGIT.sub("", text)[-LAST_DIGITS:] if PHONE.fullmatch(text) else text


def exact(text: str, region: str) -> str:
    """The same only for values that are the same."""
    text = folded(text)
    if PHONE.fullmatch(text):
        digits = NOT_DIGIT.sub("", text)
        # A spreadsheet drops the plus of a number from abroad, so try with one too.
        for written, is_number in ((text, _is_whole), (f"+{digits}", phonenumbers.is_valid_number)):
            try:
                number = phonenumbers.parse(written, region)
            except phonenumbers.NumberParseException:
                continue
            if is_number(number):
                return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    return text


def is_same(one: str, other: str, region: str) -> bool:
    return one == other or exact(one, region) == exact(other, region)


def _is_whole(number: phonenumbers.PhoneNumber) -> bool:
    reason = phonenumbers.is_possible_number_with_reason(number)
    return reason == phonenumbers.ValidationResult.IS_POSSIBLE

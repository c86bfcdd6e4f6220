"""Reads the number of a call's other party, however a platform spells it."""

import re
from functools import lru_cache
from urllib.parse import unquote

from marshmallow import ValidationError

from connector.tools.arguments.scalars import read_phone

# Surely E.164 already. A zero where a country code could end may be a trunk prefix, as in +44020.
TIDY = re.compile(r"\+(?:1[0-9]{10}|[2-9][0-9][1-9]{2}[0-9]{4,11})")
# The user's part of an address such as `"Dana" <sip:+12025550142@pbx.example;user=phone>`.
USER = re.compile(r"(?:[^<]*<)?(?:(?:sips?|tel|whatsapp|client):/*)?([^@;>]*)", re.IGNORECASE)
NUMBER = re.compile(r"([\d\W]+?)(?:(?:ext\.?|x) ?\d+)?", re.IGNORECASE)
LONGEST_EXTENSION = 6

WITHHELD_WORDS = re.compile(
    r"(?:anonymous|blocked|private|restricted|unavailable|unknown|withheld)(?: caller| number)?"
    r"|no caller id|out of area|",
    re.IGNORECASE,
)
# Twilio spells ANONYMOUS, BLOCKED, RESTRICTED, UNAVAILABLE and UNKNOWN on a keypad.
WITHHELD_NUMBERS = frozenset({"266696687", "2562533", "7378742833", "86282452253", "8656696"})


def read_caller(text: str, region: str) -> str | None:
    """E.164 for a phone number, and None if it is withheld. An extension or a name stays whole."""
    if TIDY.fullmatch(text) and text[1:] not in WITHHELD_NUMBERS:
        return text
    return _read_spelling(text.strip(), region)


@lru_cache(maxsize=256)  # Every tool request of a call repeats it, and parsing is slow.
def _read_spelling(text: str, region: str) -> str | None:
    address = USER.match(text)
    user = unquote(address[1] if address else text).strip()
    if WITHHELD_WORDS.fullmatch(user):
        return None
    number = NUMBER.fullmatch(user)
    if number is None:
        return text
    digits = re.sub(r"\D", "", number[1])
    if not digits.strip("0") or digits in WITHHELD_NUMBERS:
        return None
    if len(digits) <= LONGEST_EXTENSION:
        return text
    written = f"+{digits}" if user.startswith("+") else digits
    try:
        return read_phone(written, region)
    except ValidationError:
        # The network's own international number needs no place in a numbering plan.
        return written if user.startswith("+") else text

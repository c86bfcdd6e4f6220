"""Reads an email address, written or spelled out."""

import re
from typing import Any

from marshmallow import ValidationError, validate

from connector.tools.arguments.numbers import spoken_digits
from connector.tools.arguments.scalars import read_text

LONGEST_EMAIL = 320
UNCLEAR = (
    "is not a valid email address. Send it as name@example.com, or ask the caller to spell it."
)
SIGNS = {"at": "@", "dot": ".", "period": ".", "underscore": "_", "dash": "-", "hyphen": "-"}
SIGNS |= {"plus": "+", "@": "@", ".": ".", "_": "_"}
SPELLED = re.compile(r"(?<![^\s@._])[^\W_](?:(?:-|[.,] )[^\W_]){2,}(?:[.,](?= ))?(?![^\s@._])")
# "J-P" and "d.a.n.a" may be spelled letters, or hold the signs that they show.
INITIALS = re.compile(r"\w([.-]\w)+")
WORD = re.compile(r"[a-z0-9]|\w\S*\w")
PROVIDER = re.compile(r"\b(g|hot|proton) (mail)\b(?= dot |\.)")

LONG_SIGNS = {"at the rate": "at", "[at]": "at", "(at)": "at"}
LONG_SIGNS |= {"full stop": "dot", "[dot]": "dot", "(dot)": "dot", "under score": "underscore"}

valid_email = validate.Email(error=UNCLEAR)


def read_email(value: Any) -> str:
    text = read_text(value)
    if len(text) > LONGEST_EMAIL:
        raise ValidationError("is too long for an email address. Ask the caller to spell it.")
    is_spoken = len(text.split()) > 1
    if is_spoken or text.partition("@")[0].isupper():
        text = SPELLED.sub(lambda letters: re.sub(r"\W+", " ", letters[0]), text)
    text = text.lower().removeprefix("mailto:").rstrip(".")
    return valid_email(_joined(text) if is_spoken or " " in text else text)


def _joined(text: str) -> str:
    address = ""
    words: list[str] = []
    for said, sign in LONG_SIGNS.items():
        text = text.replace(f" {said} ", f" {sign} ")
    for word in PROVIDER.sub(r"\1\2", text).replace("@", " @ ").split():
        if word in SIGNS:
            address += _part(words, may_count="@" not in address and "@" not in text) + SIGNS[word]
            words = []
        else:
            words.append(word)
    return address + _part(words, may_count=False)


def _part(words: list[str], *, may_count: bool) -> str:
    """What stands between two signs: a word or spelled letters, and then perhaps digits.

    Joining any words would turn "it is dana@example.com" into someone else's address.
    """
    if not all(WORD.fullmatch(word) and not INITIALS.fullmatch(word) for word in words):
        raise ValidationError(UNCLEAR)
    if may_count and len(words) == 1 and words[0][1:].isalpha() and spoken_digits(words[0]):
        raise ValidationError(UNCLEAR)  # "Dana dot three" may end in a digit or a word.
    if len(words) == 1 or all(len(word) == 1 for word in words):
        return "".join(words)
    letters = next(index for index, word in enumerate(words) if len(word) > 1)
    name, rest = words[: letters or 1], words[letters or 1 :]
    if not letters and spoken_digits(name[0]):
        name, rest = [], words
    digits = spoken_digits(" ".join(rest)) if may_count else None
    # "Capital one" may be capitalone, and the "o" of "dana o five" a letter.
    if digits is None or "o" in rest or (not letters and rest == ["one"]):
        raise ValidationError(UNCLEAR)
    return "".join(name) + digits

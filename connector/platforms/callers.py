"""Reads the number of a call's other party, however a platform spells it."""

from marshmallow import ValidationError

from connector.tools.arguments.scalars import read_phone


def read_caller(text: str, region: str) -> str | None:
    """E.164 for a phone number. Anything else, such as a SIP address, stays as it is."""
    if any(character.isalpha() for character in text.removeprefix("tel:")):
        return text
    try:
        return read_phone(text, region)
    except ValidationError:
        return text

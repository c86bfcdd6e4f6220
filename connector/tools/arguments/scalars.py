"""Reads one untidy value as text, a number, a yes or no, a phone number or an email address."""

import math
import re
from typing import Any

import phonenumbers
from marshmallow import ValidationError, validate
from phonenumbers import ValidationResult

NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?")
LONGEST_NUMBER = 40
LONGEST_EMAIL = 320
EXACT_FLOATS = 2**53
BOOLEANS = dict.fromkeys(("true", "yes", "y", "on", "1"), True)
BOOLEANS |= dict.fromkeys(("false", "no", "n", "off", "0"), False)
SPOKEN_SIGNS = {"at": "@", "dot": ".", "underscore": "_", "dash": "-", "hyphen": "-", "plus": "+"}

valid_email = validate.Email(error="is not a valid email address. Ask the caller to spell it.")


def read_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float) and math.isfinite(value):
        return str(value).removesuffix(".0")
    raise ValidationError("must be one piece of text.")


def read_number(value: Any) -> int | float:
    if isinstance(value, str) and len(value) <= LONGEST_NUMBER and NUMBER.fullmatch(value):
        value = int(value) if value.lstrip("+-").isdigit() else float(value)
    if type(value) is int and abs(value) < 2**63:
        return value
    if type(value) is float and math.isfinite(value):
        return value
    raise ValidationError("must be a number in plain digits, such as 1250 or 12.5.")


def read_integer(value: Any) -> int:
    try:
        number = read_number(value)
        if isinstance(number, int) or (number.is_integer() and abs(number) <= EXACT_FLOATS):
            return int(number)
    except ValidationError:
        pass
    raise ValidationError("must be a whole number in plain digits. Ask the caller if unsure.")


def read_boolean(value: Any) -> bool:
    answer = BOOLEANS.get(str(value).lower()) if isinstance(value, str | int) else None
    if answer is None:
        raise ValidationError("must be true or false. Ask the caller for a yes or a no.")
    return answer


def read_email(value: Any) -> str:
    text = read_text(value).lower().removeprefix("mailto:").rstrip(".")
    if len(text) > LONGEST_EMAIL:
        raise ValidationError("is too long for an email address. Ask the caller to spell it.")
    words = text.split()
    # Joining any words would turn "it is dana@example.com" into someone else's address.
    signs = [SPOKEN_SIGNS.get(word, word) for word in words] if len(words) > 1 else words
    return valid_email(re.sub(r" ?([@._+-]) ?|(?<=\b\w) (?=\w\b)", r"\1", " ".join(signs)))


def read_phone(value: Any, region: str) -> str:
    text = read_text(value)
    number = _parsed_phone(text, region)
    reason = phonenumbers.is_possible_number_with_reason(number) if number else None
    if reason != ValidationResult.IS_POSSIBLE and text.isdigit():
        # A JSON number, or a form, loses the plus of an international number.
        abroad = _parsed_phone(f"+{text}", region)
        if abroad and len(text) > 10 and phonenumbers.is_valid_number(abroad):
            number, reason = abroad, ValidationResult.IS_POSSIBLE
    if reason in (ValidationResult.IS_POSSIBLE_LOCAL_ONLY, ValidationResult.TOO_SHORT):
        raise ValidationError("is too short. Ask the caller for the number with its area code.")
    if number is None or reason != ValidationResult.IS_POSSIBLE:
        raise ValidationError("is not a phone number. Ask the caller for it, digit by digit.")
    if number.extension:
        raise ValidationError("cannot hold an extension. Give the number without it.")
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


def _parsed_phone(text: str, region: str) -> phonenumbers.PhoneNumber | None:
    try:
        return phonenumbers.parse(text, region)
    except phonenumbers.NumberParseException:
        return None

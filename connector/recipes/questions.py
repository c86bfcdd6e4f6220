"""A recipe's questions, and what counts as an answer to each."""

import contextlib
import re
import unicodedata
from enum import StrEnum
from urllib.parse import urlsplit

import msgspec
import phonenumbers

from connector.outbound.messages import OutboundError, locate
from connector.workspaces.preferences import timezones

LONGEST_ANSWER = 500

Answer = str | int | None


class AnswerType(StrEnum):
    TEXT = "text"
    INTEGER = "integer"
    PHONE = "phone"
    URL = "url"
    TIMEZONE = "timezone"  # By default the workspace's.
    TOOL = "tool"  # One that the workspace has.
    SECRET = "secret"
    SECRET_FILE = "secret_file"  # A secret of several lines, such as a key file.


class Question(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    label: str
    help: str = ""
    type: AnswerType = AnswerType.TEXT
    default: str = ""
    example: str = ""
    optional: bool = False
    advanced: bool = False  # Its default nearly always holds, so it is not asked up front.
    pattern: str = ""  # For the whole answer. If it has a group, only that part is kept.

    @property
    def is_secret(self) -> bool:
        return self.type in (AnswerType.SECRET, AnswerType.SECRET_FILE)


def read_answer(question: Question, typed: str, region: str) -> Answer:
    """For any but a secret. Raises `ValueError` with the mend."""
    if len(typed) > LONGEST_ANSWER:
        raise ValueError(f"Use at most {LONGEST_ANSWER} characters.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in typed):
        raise ValueError("Write it on one line, as plain text.")
    if question.pattern:
        if not (found := re.fullmatch(question.pattern, typed, re.ASCII)):
            raise ValueError(f"This should look like {question.example}")
        typed = found[found.lastindex or 0]
    match question.type:
        case AnswerType.INTEGER:
            if not re.fullmatch(r"[0-9]{1,15}", typed):
                raise ValueError("Write a whole number, in digits alone.")
            return int(typed)
        case AnswerType.PHONE:
            return _phone(typed, region)
        case AnswerType.URL:
            return _address(typed)
        case AnswerType.TIMEZONE:
            if zone := timezones().get(typed.replace(" ", "_").lower()):
                return zone
            raise ValueError("Use a time zone's name, such as America/Chicago.")
    return typed


def _phone(typed: str, region: str) -> str:
    try:
        number = phonenumbers.parse(typed, region)
    except phonenumbers.NumberParseException:
        number = None
    if not (number and phonenumbers.is_possible_number(number)):
        raise ValueError("Write a phone number, such as +12025550142.")
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


def _address(typed: str) -> str:
    """Only the scheme and host count, since people paste the address of whatever page is open."""
    whole = typed if "://" in typed else f"https://{typed}"
    with contextlib.suppress(OutboundError, ValueError):
        _, _, user = locate(whole)
        address = urlsplit(whole)
        if not user and not re.search(r"[\s{}]", address.netloc):
            return f"{address.scheme}://{address.netloc}"
    raise ValueError("Write an address, such as https://example.com.")

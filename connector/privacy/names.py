"""Decides which fields are sensitive, by their names and by what a tool says of them."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from functools import lru_cache
from typing import Any

LONGEST_NAME = 200
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
SENSITIVE_ENDING = re.compile(
    r"""(?:
        # No other word ends in these, so they count when run together too: `accesstoken`.
        pass\ ?(?:word|code|phrase)s? | passwd | secret | token | api\ ?keys?
        | \b(?:
            pwd | secrets | jwt | [mt]?pin | [th]?otp | ssn | cvv | cvc
            | (?:private|secret|access|auth|signing|encryption|subscription)\ ?key
            | (?:card|cc|pin|ssn|social\ ?security)\ ?(?:number|num|no)
            | (?:otp|cvv|cvc|mfa|security)\ ?code
            | password\ (?:hash|confirm|confirmation) | ssn\ last(?:\ four)?
            | (?:set|session|auth)\ cookie | (?:callback|control)\ ?url
        )
    )$""",
    re.VERBOSE,
)
# A doctor has credentials, an insurer gives an authorization, and a bakery sells cookies.
AMBIGUOUS_ENDING = re.compile(
    r"\b(?:tokens|credentials?|cookies?|bearer|(?<!prior )(?<!pre )auth(?:orization)?)$"
)
AUTH_SCHEME = re.compile(r"(?i:bearer|basic|token|api-?key|[\w-]+-(?:key|token)) +(\S+)")
KEY_CHARACTERS = re.compile(r"[A-Za-z0-9_+/=.~%|-]{12,}")
DATE = re.compile(r"\d{4}-\d\d-\d\d")
CASE_CHANGE = re.compile(r"[a-z][A-Z]")
NESTING = re.compile(r"\.|__|\[")  # As in `card.number`, which some platforms send for an object.
NOT_A_LETTER_OR_DIGIT = re.compile(r"[\W_]+")


class Hidden(Enum):
    ALWAYS = auto()
    IF_A_CREDENTIAL = auto()


def words_of(name: str) -> str:
    """`X-API-Key` and `xApiKey` are both "x api key"."""
    return " ".join(WORD.findall(name[-LONGEST_NAME:])).lower()


def is_sensitive(key: str) -> bool:
    """True for `access_token` and `userPin`, but not for `token_number` or `pin_code`."""
    return SENSITIVE_ENDING.search(words_of(key)) is not None


def looks_like_key(text: str) -> bool:
    """Whether it seems made by a machine, and is no word, date or number."""
    if not KEY_CHARACTERS.fullmatch(text) or DATE.match(text):
        return False
    if any(map(str.isdigit, text)):
        return any(map(str.isalpha, text))
    return len(CASE_CHANGE.findall(text)) * 6 >= len(text)


class Fields:
    """`marked` is a tool's own word on a name, and wins over what the name ends in."""

    def __init__(self, marked: Mapping[str, bool]) -> None:
        self._marked = {_folded(name): hidden for name, hidden in marked.items()}
        self._rule = lru_cache(maxsize=2048)(self.rule)

    def hides(self, key: object, item: Any) -> bool:
        name = key if type(key) is str and len(key) < LONGEST_NAME else str(key)[-LONGEST_NAME:]
        rule = self._rule(name)
        # `has_pin: false` and an empty `pin` give nothing away, and the model needs them.
        if rule is None or isinstance(item, bool) or item in (None, "", [], {}):
            return False
        return rule is Hidden.ALWAYS or _holds_credential(item)

    def rule(self, name: str) -> Hidden | None:
        if self._marked:
            levels = [self._marked.get(_folded(level)) for level in (name, *NESTING.split(name))]
            if True in levels:
                return Hidden.ALWAYS
            if False in (levels[0], levels[-1]):
                return None
        if is_sensitive(name):
            return Hidden.ALWAYS
        return Hidden.IF_A_CREDENTIAL if AMBIGUOUS_ENDING.search(words_of(name)) else None


def _folded(name: str) -> str:
    return NOT_A_LETTER_OR_DIGIT.sub("", name).casefold()


def _holds_credential(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return any(map(_holds_credential, item))
    if not isinstance(item, str):
        return False  # An object's fields are judged by their own names.
    if AUTH_SCHEME.fullmatch(item) or "=" in item.partition(" ")[0]:
        return True
    # An insurer's number, such as PA-2027-004821, has no small letters.
    return looks_like_key(item) and not item.isupper()

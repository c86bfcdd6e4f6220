"""Hides sensitive values from history, events, logs and the model."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import islice
from typing import Any

MASK = "***"
SHORTEST_HIDDEN = 3  # A shorter value would match ordinary words and numbers.
ALWAYS_HIDDEN = 8  # A value this long is hidden even inside a longer word.
MOST_SEARCHED = 128  # Further secrets are hidden as whole values alone, so that time stays linear.
SEQUENCES = (list, tuple)

WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
SENSITIVE_WORDS = re.compile(
    r"\b(passwords?|passwd|passcode|passphrase|pin|tokens?|secrets?|credentials?|authorization"
    r"|cookie|ssn|cvv|cvc|otp|api ?key|private key|card number|(callback|control) url)\b"
)


@lru_cache(maxsize=4096)
def _has_sensitive_word(key: str) -> bool:
    return SENSITIVE_WORDS.search(" ".join(WORD.findall(key)).lower()) is not None


def is_sensitive(key: str) -> bool:
    """True for `access_token` and `userPin`, but not for `shipping` or `tokenizer`."""
    return _has_sensitive_word(key[:200])


class Masker:
    """Masks values under sensitive keys, and known secrets wherever they are echoed."""

    def __init__(self, keys: Collection[str] = (), secrets: Iterable[str] = ()) -> None:
        self._keys = keys
        self._secrets = dict.fromkeys(s for s in secrets if len(s) >= SHORTEST_HIDDEN)
        self._searched = sorted(islice(self._secrets, MOST_SEARCHED), key=len, reverse=True)

    def knowing(self, value: Any, shortest: int = SHORTEST_HIDDEN) -> "Masker":
        """A masker that also hides the sensitive parts of `value` when they turn up elsewhere."""
        return self.with_secrets([s for s in self.secrets_in(value) if len(s) >= shortest])

    def with_secrets(self, secrets: Collection[str]) -> "Masker":
        return Masker(self._keys, [*self._secrets, *secrets]) if secrets else self

    def secrets_in(self, value: Any) -> list[str]:
        """The sensitive values inside `value`, as text."""
        found: list[str] = []
        self._find_sensitive(value, found, hidden=False)
        return found

    def mask(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {
                key: MASK if self._hides(key, item) else self.mask(item)
                for key, item in value.items()
            }
        if isinstance(value, SEQUENCES):
            return [self.mask(item) for item in value]
        if self._secrets and type(value) is int and str(value) in self._secrets:
            return MASK
        return value

    def text(self, text: str) -> str:
        if text in self._secrets:
            return MASK
        for secret in self._searched:
            if secret not in text:
                continue
            if len(secret) >= ALWAYS_HIDDEN:
                text = text.replace(secret, MASK)
            else:
                text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", MASK, text)
        return text

    def refusal(self, text: str) -> str:
        """Masks the words of an error, which may quote what was sent."""
        return self.text(text)

    def transcript(self, text: str) -> str:
        """Masks what was said on a call, or a summary of it."""
        return self.text(text)

    def _hides(self, key: object, item: Any) -> bool:
        # `pin_correct: false` gives nothing away, and the model needs it.
        if item is None or isinstance(item, bool):
            return False
        return key in self._keys or is_sensitive(str(key))

    def _find_sensitive(self, value: Any, found: list[str], *, hidden: bool) -> None:
        if isinstance(value, dict):
            for key, item in value.items():
                self._find_sensitive(item, found, hidden=hidden or self._hides(key, item))
        elif isinstance(value, SEQUENCES):
            for item in value:
                self._find_sensitive(item, found, hidden=hidden)
        elif hidden and value is not None and not isinstance(value, bool):
            found.append(str(value))

"""Hides sensitive values from history, events, logs and the model."""

import copy
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec

from connector.privacy.encodings import LONG, Search, Span, find
from connector.privacy.names import AUTH_SCHEME, DATE, Fields
from connector.privacy.parts import secret_parts
from connector.privacy.spoken import SHORTEST, find_spoken

MASK = "***"
MOST_SEARCHED = 128  # Further secrets of a call are hidden as whole values, to keep time linear.
MOST_PARTS = 12  # Of one secret, for the same reason.
SEQUENCES = (list, tuple)
LONG_NUMBER = 10 ** (LONG - 1)

# A short secret must stand alone: not inside a word, a longer number or a written date.
STANDS_AFTER = re.compile(
    r"(?:(?<![^\W_])|(?<=%[0-9A-Fa-f]{2})|(?<=\\[nrt]))" r"(?<!\d[/.]\d[/.])(?<!\d[/.]\d\d[/.])"
)
STANDS_BEFORE = re.compile(r"(?![^\W_]|-\d\d-\d\d)")
# What comes before a value in `pin=4821`, `"pin": "4821"`, `<pin>4821` and "the PIN is 4821".
LABEL = re.compile(r"""(?:^|%\w\w|[^\w-])([\w-]+?)(?: is| was|%3[dD]|[\s"'\\=:>#])+\Z""")
LABEL_CHARACTERS = 48


class Masker:
    """Masks values under sensitive names, and known secrets wherever they are echoed.

    `keys` are further sensitive names, or a mapping that can also say that a name is not one.
    `variables` are sensitive among a call's variables and arguments, but not in a result.
    """

    def __init__(
        self,
        keys: Collection[str] | Mapping[str, bool] = (),
        secrets: Iterable[str] = (),
        variables: Collection[str] = (),
    ) -> None:
        self._searches: tuple[Search, ...] = ()
        self._short: tuple[str, ...] = ()  # With the parts that only a refusal is searched for.
        self._spoken: tuple[str, ...] = ()
        self._unsearched: frozenset[str] = frozenset()
        self._name(keys, variables)
        self._learn(tuple(secrets))

    def with_names(self, keys: Mapping[str, bool], variables: Collection[str]) -> "Masker":
        """The same secrets, whose index is shared, with other sensitive names."""
        masker = copy.copy(self)
        masker._name(keys, variables)
        return masker

    def knowing(self, value: Any) -> "Masker":
        """A masker that also hides the sensitive parts of `value` when they turn up elsewhere."""
        return self.with_secrets(self.secrets_in(value))

    def with_secrets(self, secrets: Collection[str]) -> "Masker":
        if not secrets:
            return self
        masker, distinct = copy.copy(self), iter(dict.fromkeys(secrets))
        masker._learn(tuple(islice(distinct, MOST_SEARCHED)))
        masker._unsearched |= {secret for secret in distinct if len(secret) >= LONG}
        return masker

    def secrets_in(self, value: Any) -> list[str]:
        """The sensitive values inside `value`, as text."""
        hidden: list[Any] = []
        _by_name(value, self._fields, hidden, [])
        return list(_leaves(hidden)) if hidden else []

    def mask(self, value: Any, hide: Callable[[str], str] | None = None) -> Any:
        """A masked copy. `hide` is `refusal` or `transcript`, for data that is part of one."""
        texts: list[str] = []
        masked = _by_name(value, self._fields, [], texts)
        if hide:
            return _by_text(masked, hide, str, numbers_from=0)
        return _by_text(masked, self.text, str) if self._may_be_in(texts) else masked

    def result(self, data: Any, *, refused: bool = False) -> tuple[Any, "Masker"]:
        """A tool's data, masked, and a masker that knows the secrets that it brought."""
        hidden: list[Any] = []
        texts: list[str] = []
        masked = _by_name(data, self._result_fields, hidden, texts)
        masker = self.with_secrets(list(filter(_is_new_key, _leaves(hidden)))) if hidden else self
        if refused:
            masked = _by_text(masked, masker.refusal, masker._key, numbers_from=0)
        elif masker._may_be_in(texts):
            masked = _by_text(masked, masker.text, masker._key)
        return masked, masker

    def text(self, text: str) -> str:
        """Hides long secrets, and a short one only where it follows a sensitive name."""
        spans = [span for span in self._short_spans(text) if self._is_labelled(text, span[0])]
        return self._hidden(text, spans)

    def refusal(self, text: str) -> str:
        """Masks the words of an error, which may quote what was sent."""
        return self._hidden(text, list(self._short_spans(text)))

    def transcript(self, text: str) -> str:
        """Masks what was said on a call, or a summary of it."""
        return self._hidden(text, [*self._short_spans(text), *find_spoken(self._spoken, text)])

    def _name(self, keys: Collection[str] | Mapping[str, bool], variables: Collection[str]) -> None:
        marked = dict(keys) if isinstance(keys, Mapping) else dict.fromkeys(keys, True)
        self._result_fields = self._fields = Fields(marked)
        if variables:
            self._fields = Fields(marked | dict.fromkeys(variables, True))

    def _learn(self, secrets: tuple[str, ...]) -> None:
        long: set[str] = set()
        short = set(self._short)
        for secret in secrets:
            everywhere, in_refusals = secret_parts(secret)
            del everywhere[MOST_PARTS:]
            long.update(part for part in everywhere if len(part) >= LONG)
            short.update(in_refusals, (part for part in everywhere if len(part) < LONG))
        if long:
            self._searches += (Search(long),)
        self._short = tuple(part for part in short if len(part) >= SHORTEST and part != MASK)
        self._spoken += tuple(secret for secret in secrets if "://" not in secret)

    def _key(self, key: str) -> str:
        """Data can be keyed by a secret. A name in words stays, even if it is a password."""
        return key if key.replace("_", "").isalpha() else self.text(key)

    def _may_be_in(self, texts: list[str]) -> bool:
        """One search of all the texts, since nearly all data holds no secret."""
        joined = "\0".join(texts)
        return bool(
            self._unsearched
            or any(map(joined.__contains__, self._short))
            or (self._searches and find(self._searches, joined))
        )

    def _short_spans(self, text: str) -> Iterator[Span]:
        for secret in filter(text.__contains__, self._short):
            start = text.find(secret)
            while start >= 0:
                end = start + len(secret)
                starts_well = not secret[0].isalnum() or STANDS_AFTER.match(text, start)
                if starts_well and STANDS_BEFORE.match(text, end):
                    yield start, end
                start = text.find(secret, end)

    def _is_labelled(self, text: str, start: int) -> bool:
        label = LABEL.search(text[max(start - LABEL_CHARACTERS, 0) : start])
        return label is not None and self._result_fields.hides(label[1], MASK)

    def _hidden(self, text: str, spans: list[Span]) -> str:
        if text in self._unsearched:
            return MASK
        if self._searches:
            spans += find(self._searches, text)
        pieces, position = [], 0
        for start, end in sorted(spans):
            if start >= position:
                pieces += [text[position:start], MASK]
            position = max(position, end)
        return "".join(pieces) + text[position:]


def _by_name(value: Any, fields: Fields, hidden: list[Any], texts: list[str]) -> Any:
    """A copy without sensitive fields. Adds their values to `hidden`, and the rest to `texts`."""
    if isinstance(value, str):
        texts.append(value)
        return _json_by_name(value, fields, hidden) if value.startswith(("{", "[")) else value
    if isinstance(value, dict):
        masked = {}
        for key, item in value.items():
            texts.append(str(key))
            if fields.hides(key, item):
                hidden.append(item)
                masked[key] = MASK
            else:
                masked[key] = _by_name(item, fields, hidden, texts)
        return masked
    if isinstance(value, SEQUENCES):
        return [_by_name(item, fields, hidden, texts) for item in value]
    if type(value) is int and value >= LONG_NUMBER:
        texts.append(str(value))
    return value


def _json_by_name(text: str, fields: Fields, hidden: list[Any]) -> str:
    """Models send objects as JSON text, and servers echo a request's body that way."""
    known = len(hidden)
    with suppress(ValueError, RecursionError):
        masked = _by_name(msgspec.json.decode(text), fields, hidden, [])
        if len(hidden) > known:
            return msgspec.json.encode(masked).decode()
    return text


def _by_text(
    value: Any,
    hide: Callable[[str], str],
    hide_key: Callable[[str], str],
    numbers_from: int = LONG_NUMBER,
) -> Any:
    def walk(item: Any) -> Any:
        if isinstance(item, str):
            return hide(item)
        if isinstance(item, dict):
            return {
                hide_key(key) if isinstance(key, str) else key: walk(inner)
                for key, inner in item.items()
            }
        if isinstance(item, list):
            return [walk(inner) for inner in item]
        if type(item) is int and item >= numbers_from and hide(str(item)) == MASK:
            return MASK
        return item

    return walk(value)


def _leaves(values: list[Any]) -> Iterator[str]:
    pending = values[::-1]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += reversed(value.values())
        elif isinstance(value, SEQUENCES):
            pending += reversed(value)
        elif value is not None and not isinstance(value, bool) and value != MASK:
            yield str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _is_new_key(text: str) -> bool:
    """A token's expiry date, or `password: "is required"`, must hide nothing else in a result."""
    if len(text) < LONG or DATE.match(text):
        return False
    return " " not in text or AUTH_SCHEME.fullmatch(text) is not None

"""Finds long secrets in text, in whatever encoding they came back.

Base64 and hex have few spellings, so each is searched for. Escapes have too many (`%2F`, `%2f`,
`\\/`, `&#47;`, or none, character by character), so the text is unescaped and searched again.
"""

import base64
import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

Span = tuple[int, int]

LONG = 8  # A shorter secret would match ordinary words and numbers.
MOST_LAYERS = 2  # As in a URL inside JSON, or a link inside a link.
BLOCK = 4  # Bytes in the integers that `memoryview.cast("I")` reads.
GROUPED_DIGITS = re.compile(r"[0-9][0-9 -]{7,22}[0-9]")
CONTROL_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
URL_SAFE = str.maketrans("+/", "-_")


def _unslashed(escape: str) -> str:
    if len(escape) == 2:
        return CONTROL_ESCAPES.get(escape[1], escape[1])
    if escape[1] == "x":
        return chr(int(escape[2:], 16))
    return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", "replace")


class Escaping(NamedTuple):
    sign: str
    pattern: re.Pattern[str]  # Matches one escaped character.
    read: Callable[[str], str]

    def undo(self, text: str) -> str:
        return self.pattern.sub(lambda escape: self.read(escape[0]), text)

    def originals(self, text: str, spans: Iterable[Span]) -> list[Span]:
        """Where spans of the unescaped text lie in `text`."""
        starts, ends, shifts = [], [], [0]  # Of each escape, once unescaped.
        for escape in self.pattern.finditer(text):
            starts.append(escape.start() - shifts[-1])
            ends.append(starts[-1] + len(self.read(escape[0])))
            shifts.append(escape.end() - ends[-1])
        return [
            (start + shifts[bisect_right(ends, start)], end + shifts[bisect_left(starts, end)])
            for start, end in spans
        ]


ESCAPINGS = (
    Escaping("%", re.compile(r"%(?i:[0-7][0-9a-f]|[c-f][0-9a-f](?:%[89ab][0-9a-f])+)"), unquote),
    Escaping(
        "\\",
        re.compile(r"\\(?:u(?:[dD][89abAB][0-9a-fA-F]{2}\\u)?[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)"),
        _unslashed,
    ),
    Escaping("&", re.compile(r"&#?\w{1,16};"), html.unescape),
    Escaping("\n", re.compile(r"\r?\n"), lambda _: ""),  # Base64 is often wrapped.
)


class Search:
    """A search for a set of secrets, whose time depends on the text and hardly on their number."""

    def __init__(self, secrets: Collection[str]) -> None:
        self._secrets = secrets

    def spans(self, text: str) -> list[Span]:
        """Where they are. The spans may overlap."""
        blocks = self._blocks
        data = _bytes(text)
        present = blocks.keys() & memoryview(data)[: len(data) // BLOCK * BLOCK].cast("I")
        spans = []
        for spelling in {spelling for block in present for spelling in blocks[block]}:
            start = text.find(spelling)
            while start >= 0:
                spans.append((start, start + len(spelling)))
                start = text.find(spelling, start + len(spelling))
        return spans

    @cached_property
    def _blocks(self) -> dict[int, list[str]]:
        """Spellings, by the blocks near their ends.

        Text is read in whole blocks. Wherever a spelling starts, one of its last four runs of
        four bytes is such a block, so a spelling with none of them in the text is not there.
        """
        blocks: dict[int, list[str]] = {}
        for spelling in {each for secret in self._secrets for each in _spellings(secret)}:
            tail = memoryview(_bytes(spelling)[1 - 2 * BLOCK :])
            for start in range(BLOCK):
                blocks.setdefault(tail[start : start + BLOCK].cast("I")[0], []).append(spelling)
        return blocks


def find(searches: Collection[Search], text: str, layers: int = MOST_LAYERS) -> list[Span]:
    """Where the secrets are in `text`, escaped or not."""
    if len(text) < LONG:
        return []
    spans = [span for search in searches for span in search.spans(text)]
    for escaping in ESCAPINGS if layers else ():
        plain = escaping.undo(text) if escaping.sign in text else text
        if plain != text and (inside := find(searches, plain, layers - 1)):
            spans += escaping.originals(text, inside)
    return spans


def _spellings(secret: str) -> Iterator[str]:
    # A form writes a space as `+`, and a careless server reads a `+` as a space.
    yield from (secret, secret.replace(" ", "+"), secret.replace("+", " "))
    data = _bytes(secret)
    yield from (data.hex(), data.hex().upper())
    whole = base64.b64encode(data).decode()
    encoded = [whole, whole.rstrip("=")]
    # Inside a longer value, such as Basic auth's `user:key`, it starts at one of three offsets.
    # The characters at its edges also depend on its neighbours, and are left out.
    for offset in range(3):
        shifted = base64.b64encode(bytes(offset) + data).decode()
        encoded.append(shifted[(offset * 8 + 5) // 6 : (offset + len(data)) * 8 // 6])
    yield from encoded
    yield from (each.translate(URL_SAFE) for each in encoded if "+" in each or "/" in each)
    if GROUPED_DIGITS.fullmatch(secret):
        yield from _groupings(secret.replace(" ", "").replace("-", ""))


def _groupings(digits: str) -> Iterator[str]:
    """A card's or a social security number, as it is usually printed."""
    if len(digits) > LONG:
        sizes = {9: (0, 3, 5), 15: (0, 4, 10)}.get(len(digits)) or range(0, len(digits), 4)
        ends = [*sizes, len(digits)][1:]
        groups = [digits[start:end] for start, end in zip(sizes, ends, strict=True)]
        yield from (separator.join(groups) for separator in ("", " ", "-"))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")

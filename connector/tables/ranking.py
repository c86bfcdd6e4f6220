"""Compares a search with each candidate row, and keeps only rows that answer it."""

from collections.abc import Iterator

from rapidfuzz.distance import Indel

from connector.sheets.pacing import paced
from connector.tables.candidates import MOST_JOINED, Search, Span
from connector.tables.storage import Numbered
from connector.tables.table import Cells
from connector.tables.words import FILLER, pronounced, sound, stem, words_of

ENOUGH = 0.7
MARGIN = 0.08


def best_rows(search: Search, rows: Numbered) -> Numbered:
    scores = {number: _score(search, cells) for number, cells in paced(rows.items())}
    least = max(ENOUGH, max(scores.values(), default=0) - MARGIN)
    good = [number for number, score in scores.items() if score >= least]
    return {number: rows[number] for number in sorted(good, key=lambda n: -scores[n])}


def _score(search: Search, cells: Cells) -> float:
    heard = dict.fromkeys(search.weights, 0.0)
    named = 0.0
    for cell in cells:
        words = words_of(cell)
        covered: set[int] = set()
        for (start, end), text in _spans(words):
            for (first, last), said in search.spans.items():
                if likeness := _likeness(said, text):
                    covered.update(range(start, end))
                    for place in heard.keys() & range(first, last):
                        heard[place] = max(heard[place], likeness)
        if counted := {place for place, word in enumerate(words) if word not in FILLER}:
            named = max(named, len(covered & counted) / len(counted))
    share = sum(search.weights[p] * heard[p] for p in heard) / sum(search.weights.values())
    return share * (0.9 + 0.1 * named)


def _spans(words: list[str]) -> Iterator[tuple[Span, str]]:
    for start in range(len(words)):
        for end in range(start + 1, min(start + MOST_JOINED, len(words)) + 1):
            yield (start, end), "".join(words[start:end])


def _likeness(said: str, written: str) -> float:
    if stem(said) == stem(written):
        return 1
    if not (pronounced(said) and pronounced(written)):
        return 0
    spelling = Indel.normalized_similarity(said, written)
    return 0.85 if spelling >= 0.8 or (spelling >= 0.6 and sound(said) == sound(written)) else 0

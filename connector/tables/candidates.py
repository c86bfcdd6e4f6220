"""Picks from the index the few rows that a search is worth comparing with."""

import math
from itertools import islice

from pyroaring import BitMap
from sqlalchemy import Connection

from connector.tables.index import rows_by_term
from connector.tables.table import State
from connector.tables.terms import edge_terms, sound_terms, whole_term, word_term
from connector.tables.words import FILLER, is_number, words_of

MOST_CHARACTERS = 400
MOST_WORDS = 24
MOST_JOINED = 3
MOST_SPELT = 12  # Letters and digits that are said one by one.
CANDIDATES = 40
GROUPS = 16
LEVELS = (1.0, 0.8, 0.4)  # What a word is worth in a row that has it, its sound, or part of that.

Span = tuple[int, int]


class Search:
    def __init__(self, text: str) -> None:
        self.words = words = words_of(text[:MOST_CHARACTERS])[:MOST_WORDS]
        # The words that count, by place. `candidates` gives a rare one more weight.
        counted = [place for place, word in enumerate(words) if word not in FILLER]
        self.weights = dict.fromkeys(counted or range(len(words)), 1.0)
        self.unknown: set[int] = set()  # The places of words that no row has.
        # Runs of words that may be one written word, which was split.
        self.spans: dict[Span, str] = {
            (start, end): "".join(words[start:end])
            for start in range(len(words))
            for end in range(start + 1, min(start + MOST_SPELT, len(words)) + 1)
            if end - start <= MOST_JOINED or all(map(_is_spelt, words[start:end]))
            if not self.weights.keys().isdisjoint(range(start, end))
        }

    def candidates(self, sql: Connection, state: State, within: BitMap | None) -> list[int]:
        """The likeliest first. `within` has the only rows that may be given."""
        if not (self.words and state.version):
            return []
        levels = {place: self._terms(place) for place in self.weights}
        whole = whole_term(self.words)
        terms = {whole, *(term for each in levels.values() for level in each for term in level)}
        rows = rows_by_term(sql, state.version, terms)
        found = {
            place: [BitMap.union(BitMap(), *(rows[term] for term in level)) for level in each]
            for place, each in levels.items()
        }
        for place, (written, _, _) in found.items():
            self.weights[place] = math.log(2 + state.row_count / (1 + len(written)))
            if not written:
                self.unknown.add(place)
        anywhere = BitMap.union(rows[whole], *(level for each in found.values() for level in each))
        # Rows that have the same words form a group. Each word splits them, and the best stay.
        groups = [(0.0, anywhere if within is None else anywhere & within)]
        splits = [(self.weights[place], each) for place, each in found.items()]
        for weight, by_level in [(1.0, [rows[whole]]), *sorted(splits, key=lambda s: -s[0])]:
            parts = []
            for score, rest in groups:
                for worth, having in zip(LEVELS, by_level, strict=False):
                    if part := rest & having:
                        parts.append((score + worth * weight, part))
                        rest = rest - part
                parts += [(score, rest)] if rest else []
            groups = sorted(parts, key=lambda group: -group[0])[:GROUPS]
        return list(islice((number for _, group in groups for number in group), CANDIDATES))

    def _terms(self, place: int) -> tuple[list[int], list[int], list[int]]:
        word = self.words[place]
        joined = [text for (start, end), text in self.spans.items() if start <= place < end]
        return (
            [word_term(text) for text in joined],
            [term for text in joined for term in sound_terms(text)],
            [
                term
                for text in joined
                if text == word or len(text) < 16
                for term in edge_terms(text)
            ],
        )


def _is_spelt(word: str) -> bool:
    return len(word) == 1 or is_number(word)

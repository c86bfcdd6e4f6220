"""Searching runs and calls by word.

Text is split into words here, so both databases find the same things. Each only indexes the
`words` column: SQLite with FTS5, and PostgreSQL with GIN. The migrations create those indexes.
"""

import re
import unicodedata
from collections.abc import Iterable

WORD = re.compile(r"[^\W_]{1,40}")
ACCENT = re.compile(r"[\u0300-\u036f]")
WRITTEN_NUMBER = re.compile(r"\d[\d ().-]{5,22}\d")
NOT_DIGIT = re.compile(r"\D")


def words_of(texts: Iterable[str]) -> str:
    """Each distinct word once, without case or accents. A number with gaps is also one word."""
    text = "\n".join(texts)
    if not text.isascii():
        text = ACCENT.sub("", unicodedata.normalize("NFKD", text))
    numbers = [NOT_DIGIT.sub("", number) for number in WRITTEN_NUMBER.findall(text)]
    return " ".join(dict.fromkeys([*WORD.findall(text.casefold()), *numbers]))

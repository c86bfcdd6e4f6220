"""Prints a set's verdicts, by the kind of query."""

import sys
from collections import Counter, defaultdict

from bench.search.scoring import NOTHING, RIGHT, WRONG, answers

verdicts: dict[str, Counter[str]] = defaultdict(Counter)
for answer in answers(sys.argv[1] if len(sys.argv) > 1 else "held_out"):
    group = f"{answer.kind}, {'with an' if answer.wanted else 'with no'} answer"
    verdicts[group][answer.verdict] += 1
for group, counts in sorted(verdicts.items()):
    shares = ", ".join(f"{counts[verdict]} {verdict}" for verdict in (RIGHT, NOTHING, WRONG))
    print(f"{group} ({counts.total()}): {shares}")

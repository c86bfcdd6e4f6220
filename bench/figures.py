"""What a flow measures, and the targets that it is held to."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Figure:
    subject: str
    value: float
    unit: str
    note: str = ""
    faults: int = 0  # Requests or jobs that ended wrongly or never. None counts in `value`.
    rounds: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Target:
    """A bound on the figure for `subject`: divided by the figure for `against`, if one is named."""

    subject: str
    against: str | None
    bound: float
    at_most: bool = False


@dataclass(frozen=True, slots=True)
class Verdict:
    target: Target
    value: float | None
    met: bool | None  # None when a side was not run, or got nothing right.


def judge(target: Target, figures: Sequence[Figure]) -> Verdict:
    by_subject = {figure.subject: figure for figure in figures}
    own = by_subject[target.subject]
    value = own.value
    if target.against:
        other = by_subject.get(target.against)
        if not other or not other.value:
            return Verdict(target, None, None)
        value /= other.value
    within = value <= target.bound if target.at_most else value >= target.bound
    return Verdict(target, value, within and not own.faults)


@dataclass(frozen=True, slots=True)
class Finding:
    flow: str
    title: str
    figures: Sequence[Figure]
    verdicts: Sequence[Verdict]

"""What has been happening. It reads totals, never all of history."""

import time
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from connector.history import usage
from connector.history.usage import DEADLINE_SHARES
from connector.host import Host
from connector.model import RunStatus


@dataclass(frozen=True, slots=True)
class Period:
    start: datetime
    counts: Counter[str]  # Named as in `connector.history.usage`.


@dataclass(frozen=True, slots=True)
class Activity:
    periods: list[Period]  # Oldest first.
    totals: Counter[str]

    def under(self, prefix: str) -> Counter[str]:
        named = (name for name in self.totals if name.startswith(f"{prefix}:"))
        return Counter({name.partition(":")[2]: self.totals[name] for name in named})

    @property
    def answers(self) -> int:
        return self.under("answers").total()

    @property
    def mean_milliseconds(self) -> float | None:
        return self.totals["microseconds"] / 1000 / self.answers if self.answers else None

    @property
    def by_deadline_share(self) -> dict[int, int]:
        """Answers, by the percentage of their deadline that they used at most."""
        return {share: self.totals[f"deadline:{share}"] for share in DEADLINE_SHARES}


def activity(host: Host, *, week: bool) -> Activity:
    """The last 24 hours by the hour, or the last 7 days by the local day."""
    zone = ZoneInfo(host.settings.timezone)
    periods: list[Period] = []
    following = int(time.time() // 3600) + 1
    hours = range(following - (7 * 24 if week else 24), following)
    hourly = host.database.read(lambda sql: usage.hourly(sql, host.workspace, hours))
    for hour, counts in hourly.items():
        start = datetime.fromtimestamp(hour * 3600, zone)
        if not (week and periods and periods[-1].start.date() == start.date()):
            periods.append(Period(start, Counter()))
        periods[-1].counts.update(counts)
    periods = periods[-7:] if week else periods
    totals: Counter[str] = Counter()
    for period in periods:
        totals.update(period.counts)
    return Activity(periods, totals)


def has_history(host: Host) -> bool:
    return _ever(host, "tried", *(f"runs:{status}" for status in RunStatus))


def has_heard_from_an_agent(host: Host) -> bool:
    return _ever(host, "from_agent")


def _ever(host: Host, *metrics: str) -> bool:
    """By the totals, which outlast the runs."""
    return host.database.read(lambda sql: usage.ever_counted(sql, host.workspace, metrics))

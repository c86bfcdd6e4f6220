"""Hourly totals, which are kept for good.

Each is derived from the records: when one changes, what it counted for is taken off and what it
now counts for is added. So nothing is counted twice, whatever is settled or archived again.

| Metric | Subject | Counts |
| `runs:<status>`, `unheard` | tool | runs, by the hour in which they were created |
| `tried` | | tries, which count for nothing else |
| `from_agent` | | runs that a voice platform asked for |
| `answers:<status>`, `no_call_id` | tool | what the agent was told |
| `deadline:<percent>`, `microseconds` | tool | the share of its deadline that an answer used |
| `calls`, `seconds` | agent | calls that may have rung, and how long they lasted |
| `dropped` | | lookups whose records were given up |
| `priced`, `microdollars` | agent | calls whose platform gave a cost, and that cost |
| `<quarter>/<metric>` | the same | one quarter of the hour, on days when a month starts or ends |
| `total/<metric>` | | under hour 0, the sum over all hours and subjects, which never falls |

Quarters exist because a month starts partway through an hour in zones such as India's.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from time import gmtime

from sqlalchemy import Connection, func, select, text

from connector.calls.record import CallRecord
from connector.database.rows import storable
from connector.database.tables import usage
from connector.runs.record import TRIED, Run

HOUR_MS = 3_600_000
QUARTER_MS = HOUR_MS // 4
RUNNING = "total/"
MICRODOLLARS = 1_000_000
DEADLINE_SHARES = (10, 25, 50, 90, 100)
# As text, which both databases take, because SQLAlchemy compiles its own upsert anew each time.
ADD_AMOUNT = text(
    "INSERT INTO usage (workspace, hour, metric, subject, amount) "
    "VALUES (:workspace, :hour, :metric, :subject, :amount) "
    "ON CONFLICT (workspace, hour, metric, subject) "
    "DO UPDATE SET amount = usage.amount + excluded.amount"
)


class Totals:
    """Changes to one workspace's totals. A `sign` of -1 takes a record's counts off."""

    def __init__(self) -> None:
        self._amounts: Counter[tuple[int, str, str]] = Counter()

    def add(self, time: int, metric: str, amount: int) -> None:
        self._amounts[time // HOUR_MS, metric, ""] += amount

    def count_run(self, run: Run, sign: int = 1) -> None:
        amounts, hour, tool = self._amounts, run.created // HOUR_MS, run.tool
        if run.is_tried:
            amounts[hour, "tried", ""] += sign
            return
        self._bill(run.created, f"runs:{run.status}", tool, sign)
        if run.heard == "unheard":
            amounts[hour, "unheard", tool] += sign
        if run.told_json:
            amounts[hour, "from_agent", ""] += sign
        for told in run.told:
            if not told.deadline:
                continue  # It was pushed, so no request waited for it.
            used = told.milliseconds / (told.deadline * 10)
            share = DEADLINE_SHARES[bisect_left(DEADLINE_SHARES, min(used, 100))]
            amounts[hour, f"deadline:{share}", tool] += sign
            amounts[hour, f"answers:{told.status}", tool] += sign
            amounts[hour, "microseconds", tool] += sign * round(told.milliseconds * 1000)
            if not run.request.call_id:
                amounts[hour, "no_call_id", tool] += sign

    def count_call(self, call: CallRecord, sign: int = 1) -> None:
        if not call.may_have_rung or call.platform in TRIED:
            return
        time, agent = call.created, storable(call.agent_id) or ""
        self._bill(time, "calls", agent, sign)
        self._bill(time, "seconds", agent, sign * round(call.duration_seconds or 0))
        if call.cost is not None:
            self._bill(time, "priced", agent, sign)
            self._bill(time, "microdollars", agent, sign * round(call.cost * MICRODOLLARS))

    def _bill(self, time: int, metric: str, subject: str, amount: int) -> None:
        hour, within = divmod(time, HOUR_MS)
        self._amounts[hour, metric, subject] += amount
        if gmtime((hour + 24) * 3600).tm_mday <= 2:  # Tomorrow is the first or the second.
            self._amounts[hour, f"{within // QUARTER_MS}/{metric}", subject] += amount

    def store(self, connection: Connection, workspace: str) -> None:
        running: Counter[tuple[int, str, str]] = Counter()
        for (_, metric, _), amount in self._amounts.items():
            if "/" not in metric:
                running[0, RUNNING + metric, ""] += amount
        rows = [
            {
                "workspace": workspace,
                "hour": hour,
                "metric": metric,
                "subject": subject,
                "amount": amount,
            }
            for (hour, metric, subject), amount in (*self._amounts.items(), *(+running).items())
            if amount
        ]
        if rows:
            connection.execute(ADD_AMOUNT, rows)


def hourly(connection: Connection, workspace: str, hours: range) -> dict[int, Counter[str]]:
    """Each hour's totals by metric. `no_call_id:<tool>` keeps its subject."""
    columns = usage.c
    within = (columns.workspace == workspace, columns.hour.between(hours[0], hours[-1]))
    sums = select(columns.hour, columns.metric, func.sum(columns.amount)).where(*within)
    totals: dict[int, Counter[str]] = {hour: Counter() for hour in hours}
    for hour, metric, amount in connection.execute(sums.group_by(columns.hour, columns.metric)):
        totals[hour][metric] = int(amount)
    for row in connection.execute(select(usage).where(*within, columns.metric == "no_call_id")):
        totals[row.hour][f"no_call_id:{row.subject}"] = row.amount
    return totals


def running_totals(connection: Connection, workspaces: Sequence[str]) -> Counter[tuple[str, str]]:
    """By workspace and metric. It costs the same however long history is."""
    rows = connection.execute(
        select(usage).where(usage.c.workspace.in_(workspaces), usage.c.hour == 0)
    )
    return Counter({(row.workspace, row.metric.removeprefix(RUNNING)): row.amount for row in rows})


def ever_counted(connection: Connection, workspace: str, metrics: Sequence[str]) -> bool:
    query = select(usage.c.hour).filter_by(workspace=workspace).where(usage.c.metric.in_(metrics))
    return connection.scalar(query.limit(1)) is not None


def between(
    connection: Connection, workspace: str, metrics: Sequence[str], start: int, end: int
) -> Counter[tuple[str, str]]:
    """Totals by metric and subject, from the start of one month to that of another."""
    columns = usage.c

    def sums(names: Sequence[str], first: int, last: int) -> Counter[tuple[str, str]]:
        query = select(columns.metric, columns.subject, func.sum(columns.amount)).where(
            columns.workspace == workspace,
            columns.hour.between(first, last),
            columns.metric.in_(names),
        )
        found: Counter[tuple[str, str]] = Counter()
        for name, subject, amount in connection.execute(query.group_by("metric", "subject")):
            found[name.rpartition("/")[2], subject] += int(amount)
        return found

    def earlier_in_hour(time: int) -> Counter[tuple[str, str]]:
        hour, within = divmod(time, HOUR_MS)
        names = [f"{part}/{name}" for part in range(within // QUARTER_MS) for name in metrics]
        return sums(names, hour, hour) if names else Counter()

    whole_hours = sums(metrics, start // HOUR_MS, end // HOUR_MS - 1)
    return whole_hours + earlier_in_hour(end) - earlier_in_hour(start)

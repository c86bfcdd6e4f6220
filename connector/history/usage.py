"""Hourly totals, which are kept for good.

Each is derived from the records: when one changes, what it counted for is taken off and what it
now counts for is added. So nothing is counted twice, whatever is settled or archived again.

| Metric | Subject | Counts |
| `runs:<status>`, `unheard` | tool | runs, by the hour in which they were created |
| `answers:<status>`, `no_call_id` | tool | what the agent was told |
| `deadline:<percent>`, `microseconds` | tool | the share of its deadline that an answer used |
| `calls`, `seconds` | agent | calls, and how long they lasted |
| `dropped` | | lookups whose records were given up |
"""

from collections import Counter
from typing import Any

from sqlalchemy import Connection, func, select
from sqlalchemy.dialects import postgresql, sqlite

from connector.calls.record import CallRecord
from connector.database.rows import storable
from connector.database.tables import usage
from connector.runs.record import Run

HOUR_MS = 3_600_000
DEADLINE_SHARES = (10, 25, 50, 90, 100)


class Totals:
    """Changes to one workspace's totals. A `sign` of -1 takes a record's counts off."""

    def __init__(self) -> None:
        self._amounts: Counter[tuple[int, str, str]] = Counter()

    def add(self, time: int, metric: str, amount: int) -> None:
        self._amounts[time // HOUR_MS, metric, ""] += amount

    def count_run(self, run: Run, sign: int = 1) -> None:
        amounts, hour, tool = self._amounts, run.created // HOUR_MS, run.tool
        amounts[hour, f"runs:{run.status}", tool] += sign
        if run.heard == "unheard":
            amounts[hour, "unheard", tool] += sign
        for told in run.told:
            if not told.deadline:
                continue  # It was pushed, so no request waited for it.
            used = told.milliseconds / (told.deadline * 10)
            share = next((limit for limit in DEADLINE_SHARES if used <= limit), 100)
            amounts[hour, f"deadline:{share}", tool] += sign
            amounts[hour, f"answers:{told.status}", tool] += sign
            amounts[hour, "microseconds", tool] += sign * round(told.milliseconds * 1000)
            if not run.request.call_id:
                amounts[hour, "no_call_id", tool] += sign

    def count_call(self, call: CallRecord, sign: int = 1) -> None:
        hour, agent = call.created // HOUR_MS, storable(call.agent_id) or ""
        self._amounts[hour, "calls", agent] += sign
        self._amounts[hour, "seconds", agent] += sign * round(call.duration_seconds or 0)

    def store(self, connection: Connection, workspace: str) -> None:
        rows = [
            {
                "workspace": workspace,
                "hour": hour,
                "metric": metric,
                "subject": subject,
                "amount": amount,
            }
            for (hour, metric, subject), amount in self._amounts.items()
            if amount
        ]
        if rows:
            dialect: Any = sqlite if connection.dialect.name == "sqlite" else postgresql
            insert = dialect.insert(usage)
            added = {"amount": usage.c.amount + insert.excluded.amount}
            connection.execute(
                insert.on_conflict_do_update(index_elements=list(usage.primary_key), set_=added),
                rows,
            )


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

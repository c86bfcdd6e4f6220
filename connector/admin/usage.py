"""A month's calls, minutes, runs and cost, to bill from."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from marshmallow import Schema, fields

from connector.database.connection import Database
from connector.database.paging import Page
from connector.history.downloads import as_csv
from connector.history.usage import MICRODOLLARS, between
from connector.host import Host
from connector.model import RunStatus
from connector.process import Process
from connector.runs.record import DIAL_TOOL
from connector.schema_fields import ALWAYS, OR_NULL
from connector.workspaces.preferences import invalid

MONTH = re.compile(r"(2[0-9]{3})-(0?[1-9]|1[0-2])")
RAN = tuple(f"runs:{status}" for status in RunStatus if status is not RunStatus.REFUSED)


@dataclass(frozen=True, slots=True)
class Agent:
    agent_id: str | None
    calls: int
    minutes: float
    cost: float | None  # None if there were calls, and no platform gave a cost for any.
    calls_without_cost: int


@dataclass(frozen=True, slots=True)
class Usage:
    workspace: str
    month: str
    timezone: str
    calls: int
    minutes: float
    cost: float | None
    calls_without_cost: int
    runs: int
    agents: list[Agent]
    tools: list[dict[str, str | int]]
    currency: str = "USD"


class Calling(Schema):
    calls = fields.Integer(**ALWAYS)
    minutes = fields.Float(**ALWAYS)
    cost = fields.Float(**OR_NULL)
    calls_without_cost = fields.Integer(**ALWAYS)


class AgentUsage(Calling):
    agent_id = fields.String(**OR_NULL)


class ToolUsage(Schema):
    tool = fields.String(**ALWAYS)
    runs = fields.Integer(**ALWAYS)


class MonthUsage(Calling):
    workspace = fields.String(**ALWAYS)
    month = fields.String(**ALWAYS)
    timezone = fields.String(**ALWAYS)
    currency = fields.String(**ALWAYS)
    runs = fields.Integer(**ALWAYS)
    agents = fields.List(fields.Nested(AgentUsage), **ALWAYS)
    tools = fields.List(fields.Nested(ToolUsage), **ALWAYS)


COLUMNS = ("workspace", "month", "row", "name", "calls", "minutes", "runs", "cost_usd")
CsvRow = Schema.from_dict(
    {name: fields.Raw(dump_default=None) for name in (*COLUMNS, "calls_without_cost")}
)


def read_month(typed: str | None, timezone: str) -> str:
    """As YYYY-MM. With none, it is this month."""
    if not typed or not typed.strip():
        return f"{datetime.now(ZoneInfo(timezone)):%Y-%m}"
    if not (found := MONTH.fullmatch(typed.strip())):
        raise invalid(f"{typed[:40]!r} is not a month. Write it as 2027-01.")
    return f"{found[1]}-{int(found[2]):02}"


def month_after(month: str, count: int) -> str:
    year, index = divmod(int(month[:4]) * 12 + int(month[5:]) - 1 + count, 12)
    return f"{year}-{index + 1:02}"


def usage_of(host: Host, month: str | None) -> Usage:
    zone = host.settings.timezone
    return _usage(host.database, host.workspace, read_month(month, zone), zone)


def usage_of_all(process: Process, month: str | None) -> list[Usage]:
    """Each in its own time zone."""
    zone = process.settings.timezone
    month = read_month(month, zone)
    profiles = process.hosts.registry.all().items()
    return [_usage(process.database, name, month, own.timezone or zone) for name, own in profiles]


def usage_as_csv(months: Iterable[Usage], *, in_detail: bool) -> Iterator[bytes]:
    rows = []
    for usage in months:
        shown = MonthUsage().dump(usage)
        parts = [{**shown, "row": "total"}]
        if in_detail:
            parts += (
                {**each, "row": "agent", "name": each["agent_id"]} for each in shown["agents"]
            )
            parts += ({**one, "row": "tool", "name": one["tool"]} for one in shown["tools"])
        place = {"workspace": usage.workspace, "month": usage.month}
        rows += [{**part, **place, "cost_usd": part.get("cost")} for part in parts]
    page = Page(rows, None)
    return as_csv(CsvRow(), (), lambda _: page, ZoneInfo("UTC"))


def _usage(database: Database, workspace: str, month: str, timezone: str) -> Usage:
    start, end = (_start(each, timezone) for each in (month, month_after(month, 1)))
    metrics = ("calls", "seconds", "priced", "microdollars", *RAN)
    amounts = database.read(lambda sql: between(sql, workspace, metrics, start, end))
    agents: defaultdict[str, Counter[str]] = defaultdict(Counter)
    tools: Counter[str] = Counter()
    for (metric, subject), amount in sorted((+amounts).items()):
        if metric not in RAN:
            agents[subject][metric] = amount
        elif subject != DIAL_TOOL:  # It is counted as its call.
            tools[subject] += amount
    by_agent = (Agent(name or None, *_calling(counts)) for name, counts in agents.items())
    return Usage(
        workspace,
        month,
        timezone,
        *_calling(sum(agents.values(), Counter())),
        runs=tools.total(),
        agents=sorted(by_agent, key=lambda agent: -agent.calls),
        tools=[{"tool": name, "runs": count} for name, count in tools.most_common()],
    )


def _calling(counts: Counter[str]) -> tuple[int, float, float | None, int]:
    calls, priced = counts["calls"], counts["priced"]
    cost = None if calls and not priced else counts["microdollars"] / MICRODOLLARS
    return calls, round(counts["seconds"] / 60, 2), cost, calls - priced


def _start(month: str, timezone: str) -> int:
    start = datetime(int(month[:4]), int(month[5:]), 1, tzinfo=ZoneInfo(timezone))
    return round(start.timestamp() * 1000)

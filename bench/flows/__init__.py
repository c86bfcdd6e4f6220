"""The flows, in running order. A new flow is a function from the lab to figures, and a row here."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.figures import Figure, Finding, Target, judge
from bench.flows import (
    action_share,
    answers,
    background,
    call,
    call_lists,
    footprint,
    history,
    interfaces,
    limits,
    promises,
    tables,
    workspaces,
)
from bench.lab import Lab
from bench.systems.base import N8N, NODE_RED, PRODUCT, STOCK_RQ


@dataclass(frozen=True, slots=True)
class Flow:
    name: str
    title: str
    measure: Callable[[Lab], list[Figure]]
    targets: tuple[Target, ...] = ()

    def run(self, lab: Lab) -> Finding:
        figures = self.measure(lab)
        verdicts = [judge(target, figures) for target in self.targets]
        return Finding(self.name, self.title, figures, verdicts)


KEEPS_UP = Target(answers.OLDEST, None, 2000, at_most=True)
FITS = tuple(Target(name, None, 512, at_most=True) for name in ("web", "worker"))
FLOWS = (
    # First, because it must find the systems as they are before any load.
    Flow(
        "idle-memory",
        "Idle memory, all processes together",
        footprint.idle_memory,
        (Target(PRODUCT, N8N, 0.5, at_most=True),),
    ),
    Flow(
        "call",
        "The caller's total wait in a scripted call, median of 50 calls at once",
        call.total_wait,
        (
            # Against each peer without a prefetch, and so against the faster one.
            *(Target(PRODUCT, peer, 0.5, at_most=True) for peer in (NODE_RED, N8N)),
            Target(call.REQUESTS, None, 2, at_most=True),
            Target(call.SET_UP, None, 0, at_most=True),
        ),
    ),
    Flow(
        "action-share",
        "The host's own share of an HTTP action, p99 at a steady 50 actions a second",
        action_share.own_share,
        (Target(PRODUCT, None, 15, at_most=True),),
    ),
    Flow(
        "lookup",
        "Recorded lookup, 64 connections, with the archiver keeping up",
        answers.lookup_throughput,
        (Target(PRODUCT, N8N, 200), Target(PRODUCT, NODE_RED, 0.65), KEEPS_UP),
    ),
    Flow(
        "lookup-latency",
        "Recorded lookup, median on one connection",
        answers.lookup_latency,
        (Target(PRODUCT, N8N, 1 / 40, at_most=True),),
    ),
    Flow(
        "action-latency",
        "Action (here, through RQ), median on one connection",
        answers.action_latency,
        (Target(PRODUCT, N8N, 1 / 8, at_most=True),),
    ),
    Flow(
        "http-lookup",
        "HTTP lookup on a 200 ms upstream, 1,000 connections (64 already saturate n8n)",
        answers.http_throughput,
        (Target(PRODUCT, NODE_RED, 0.5),),
    ),
    Flow(
        "steps",
        "Three independent 200 ms lookups as steps, median on one connection",
        answers.steps_latency,
        (Target(PRODUCT, None, 250, at_most=True),),
    ),
    Flow(
        "background",
        "200 ms background jobs of one tool, which gets three quarters of one worker's slots",
        background.job_throughput,
        (Target(PRODUCT, STOCK_RQ, 100),),
    ),
    Flow(
        "peak-memory",
        "Peak memory of each process type under load",
        footprint.peak_memory,
        FITS,
    ),
    Flow(
        "workspaces",
        "Recorded lookup on one connection, with 200 workspaces of 20 tools and with one",
        workspaces.many_workspaces,
        (Target(workspaces.MANY, workspaces.ONE, 1.1, at_most=True), *FITS),
    ),
    Flow(
        "tables",
        "Lookups in a table of 200,000 rows",
        tables.table_lookups,
        (
            Target(tables.WHERE, None, 5, at_most=True),
            Target(tables.SEARCH, None, 50, at_most=True),
            Target(tables.BESIDE_SEARCH, None, 50, at_most=True),
            Target(tables.BESIDE_UPLOAD, None, 100, at_most=True),
        ),
    ),
    Flow("redis-commands", "Redis commands for each run", footprint.redis_commands),
    Flow(
        "deadlines",
        "2,000 calls at once on a 5 s upstream, with a 2 s deadline",
        promises.deadlines,
        (
            Target("lookups", None, 250, at_most=True),
            Target("actions", None, 250, at_most=True),
            Target("Redis connections", None, 20, at_most=True),
        ),
    ),
    Flow(
        "backlog",
        "The slowest live action while 10,000 background jobs are queued",
        promises.backlog,
        (Target(PRODUCT, None, 2000, at_most=True),),
    ),
    Flow(
        "limits",
        "The longest wait of another caller, during input at and past each limit",
        limits.longest_waits,
        (Target(limits.WORST, None, 150, at_most=True),),
    ),
    Flow(
        "soak",
        "Memory after 200,000 runs, over memory after 100,000",
        promises.soak,
        tuple(Target(name, None, 1.1, at_most=True) for name in ("web", "worker", "Redis")),
    ),
    Flow(
        "history-sqlite",
        "Lists, searches and console pages on SQLite: 1,000,000 runs over 100,000",
        history.on_sqlite,
        (Target(history.WORST, None, 2, at_most=True),),
    ),
    Flow(
        "history-postgresql",
        "Lists, searches and console pages on PostgreSQL: 1,000,000 runs over 100,000",
        history.on_postgresql,
        (Target(history.WORST, None, 2, at_most=True),),
    ),
    Flow(
        "call-lists",
        "Loading a call list: the time for each row at 100,000 rows, over that at 10,000",
        call_lists.loading,
        (
            Target(call_lists.LARGE, call_lists.SMALL, 1.2, at_most=True),
            Target(call_lists.KEYS, None, 0, at_most=True),
        ),
    ),
    Flow(
        "interfaces",
        "Each interface at ten times the usual size, over the usual size",
        interfaces.every_interface,
    ),
)

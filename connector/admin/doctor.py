"""Checks a deployment against what its promises depend on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import redis

from connector.admin.readiness import worst_problem
from connector.database.connection import DatabaseUnavailable
from connector.history.size import reach
from connector.host import Host
from connector.jobs.health import WorkerReport, Workers
from connector.redis.connection import RedisUnavailable
from connector.redis.memory import FULL_AT, MemoryBudget
from connector.settings import MIB, Settings
from connector.tools.catalog import Catalog
from connector.tools.tool import Origin

Level = Literal["ok", "warning", "failure"]

SHORTEST_SECRET = 16
PING_TIMEOUT = 1.0


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    level: Level
    summary: str
    mend: str = ""  # Empty when the level is "ok".


def diagnose(host: Host) -> list[Check]:
    """Never raises. While Redis is away, the checks that need it are left out."""
    try:
        stored = _store_checks(host)
    except (RedisUnavailable, redis.ResponseError) as error:
        mend = "Check that Redis is running and that REDIS_URL points to it."
        stored = [Check("Redis", "failure", str(error), mend)]
    return [
        *stored,
        _database(host),
        *_history(host),
        _secrets(host.settings),
        _public_url(host.settings),
        _tools(host.catalog),
        *_connections(host),
    ]


def _store_checks(host: Host) -> list[Check]:
    host.store.command("PING", timeout=PING_TIMEOUT)
    # Hosted Redis forbids CONFIG, so everything is read from INFO.
    info = host.budget.info("default")
    host.budget.measure()
    server = "Valkey" if "valkey_version" in info else "Redis"
    return [
        Check("Redis", "ok", f"{server} {info.get(f'{server.lower()}_version')} answers."),
        _persistence(info),
        _eviction(info),
        _budget(host.budget),
        *_workers(Workers(host.store).reports()),
    ]


def _database(host: Host) -> Check:
    try:
        host.catalog.refresh(PING_TIMEOUT)
    except DatabaseUnavailable as error:
        mend = "Check that it is running. Calls go on meanwhile, until Redis is full."
        return Check("Database", "failure", str(error), mend)
    return Check(
        "Database", "ok", f"{'SQLite' if host.database.is_sqlite else 'PostgreSQL'} answers."
    )


def _history(host: Host) -> list[Check]:
    settings = host.settings
    try:
        found = reach(host.store, host.database, settings.history_days, settings.history_mb)
    except (RedisUnavailable, DatabaseUnavailable, redis.ResponseError):
        return []  # Another check says so.
    if found.is_whole:
        return [Check("History", "ok", found.summary)]
    mend = (
        "If it is full, raise CONNECTOR_HISTORY_MB. More Redis memory outlasts a longer outage. "
        "Records that could not be stored are tried again at each start."
    )
    return [Check("History", "warning", found.summary, mend)]


def _persistence(info: Mapping[str, Any]) -> Check:
    name = "Persistence"
    if "err" in (info.get("aof_last_write_status"), info.get("rdb_last_bgsave_status")):
        mend = "Check the free space and permissions of Redis's disk."
        return Check(name, "failure", "Redis's last write to disk failed.", mend)
    if info.get("aof_enabled"):
        return Check(name, "ok", "Redis keeps an append-only file.")
    return Check(
        name,
        "warning",
        "Redis keeps no append-only file, so its restart can lose work in flight.",
        "Set `appendonly yes`, or choose a plan with persistence (on Heroku, premium-0 or above).",
    )


def _eviction(info: Mapping[str, Any]) -> Check:
    name, policy = "Eviction", info.get("maxmemory_policy")
    if policy == "noeviction":
        return Check(name, "ok", "Redis never evicts.")
    mend = "Set `maxmemory-policy noeviction`."
    if policy is None:
        return Check(name, "warning", "Redis does not report its eviction policy.", mend)
    return Check(
        name,
        "failure" if info.get("maxmemory") else "warning",
        f"The policy is {policy}: at its memory limit Redis drops records, so an action could be "
        "lost or run twice.",
        mend,
    )


def _budget(budget: MemoryBudget) -> Check:
    name, used = "Room", f"{budget.used / MIB:.1f} MB"
    if not budget.limit:
        return Check(name, "ok", f"Redis uses {used} and sets no limit.")
    summary = f"Redis uses {used} of {budget.limit / MIB:.1f} MB."
    mend = "Give Redis more memory, and check that the SQL database is taking records."
    if budget.full:
        return Check(name, "failure", f"{summary} New work is being refused.", mend)
    if budget.crowded:
        return Check(name, "warning", f"{summary} New work is refused at {FULL_AT:.0%}.", mend)
    return Check(name, "ok", summary)


def _workers(reports: Sequence[WorkerReport]) -> Iterator[Check]:
    count = sum(not report.problem for report in reports)
    worst = worst_problem(reports)
    if worst and (worst.mend or not count):
        yield Check("Worker", "failure", worst.problem or "", worst.mend)
    else:
        running = "1 worker is" if count == 1 else f"{count} workers are"
        yield Check("Worker", "ok", f"{running} running.")
    if apart := sorted({tool for report in reports for tool in report.tools_apart}):
        summary = f"Blamed for a crash or a hang, and run apart for now: {', '.join(apart)}."
        yield Check("Python tools", "warning", summary, "See `python.replaced` in the log.")


def _secrets(settings: Settings) -> Check:
    secrets = settings.secrets
    mend = "Give each its own long random value (`openssl rand -hex 32`)."
    # Voice platforms and Zapier hold the first two, and must not gain the others with them.
    everything = [value for given in secrets.values() for value in set(given)]
    if shared := [name for name in secrets if any(everything.count(v) > 1 for v in secrets[name])]:
        return Check("Secrets", "failure", f"These share a value: {', '.join(shared)}.", mend)
    if short := [name for name in secrets if min(map(len, secrets[name])) < SHORTEST_SECRET]:
        summary = f"Shorter than {SHORTEST_SECRET} characters: {', '.join(short)}."
        return Check("Secrets", "warning", summary, mend)
    return Check("Secrets", "ok", "All are set, long and distinct.")


def _public_url(settings: Settings) -> Check:
    name, url = "Public URL", settings.known_url
    mend = "Set CONNECTOR_PUBLIC_URL to the https:// address of this host or its tunnel."
    if url is None:
        summary = f"Not set, so exports and Zap callbacks point to {settings.base_url}."
        return Check(name, "warning", summary, mend)
    if not url.lower().startswith("https:"):
        return Check(name, "warning", f"{url} is not https, so tokens travel unencrypted.", mend)
    return Check(name, "ok", url)


def _tools(catalog: Catalog) -> Check:
    name = "Tools"
    if catalog.broken:
        summary = f"Saved tools with a mistake: {' '.join(catalog.broken.values())}"
        return Check(name, "failure", summary, "Correct or delete each one in the console.")
    count = sum(tool.origin is not Origin.BUILT_IN for tool in catalog.all())
    if not count:
        mend = "Create one in the console or a Zap, or run `connector init`."
        return Check(name, "warning", "There are no tools yet.", mend)
    return Check(name, "ok", "1 tool is ready." if count == 1 else f"{count} tools are ready.")


def _connections(host: Host) -> list[Check]:
    name = "Connections"
    try:
        problems = host.connections.problems()
    except (RedisUnavailable, DatabaseUnavailable, redis.ResponseError):
        return []  # Another check says so.
    if problems:
        mend = "See Connections in the console."
        return [Check(name, "failure", " ".join(problems.values()), mend)]
    return [Check(name, "ok", "None needs a person.")] if host.connections.defined else []

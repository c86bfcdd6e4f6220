"""Whether deadlines hold under load, and memory over time."""

from dataclasses import replace

from bench.figures import Figure
from bench.lab import Lab
from bench.load import ACTION, BACKGROUND, HTTP_LOOKUP, LOOKUP, MANY_ACTIONS, QUEUED, Load
from bench.systems.base import PRODUCT
from bench.systems.product import Product
from connector.redis import keys

CALLS = 2000
DEADLINE_MS = 2000
QUEUED_JOBS = 10_000
PATIENCE = 120
SOAK_ROUNDS = 10
SOAK_MIX = (
    (LOOKUP, 14_000),
    (replace(HTTP_LOOKUP, connections=256), 2000),
    (MANY_ACTIONS, 3000),
    (BACKGROUND, 1000),
)
# Repeat records are kept for as long as their call may last, so the soak's calls are short.
SOAK_CALL_SECONDS = "10"


def deadlines(lab: Lab) -> list[Figure]:
    """wrk opens every connection at once, and times each request from when it is sent."""
    figures, connections = [], 0
    for subject, tool in (("lookups", "slow_lookup"), ("actions", "slow_action")):
        with lab.site.within(tool) as site:
            product = Product(site, lab.upstream_url)
            product.start_worker()
            product.server.prime(MANY_ACTIONS, PATIENCE, most=500)
            load = Load(tool, CALLS, 1, "pending", "Order (%d+) is taking a moment")
            sample = product.server.send(load, PATIENCE, most=CALLS, settle=False)
            # Less the benchmark's own. The product closes none while it runs.
            connections = max(connections, product.redis.client.info()["connected_clients"] - 1)
        late = sample.slowest_ms - DEADLINE_MS
        note = f"the slowest of {sample.good:,}; median {sample.median_ms - DEADLINE_MS:+.0f} ms"
        figures.append(Figure(subject, late, "ms late", note, sample.faults))
    return [*figures, Figure("Redis connections", connections, "connections")]


def backlog(lab: Lab) -> list[Figure]:
    with lab.site.within("backlog") as site:
        product = Product(site, lab.upstream_url)
        product.server.prime(QUEUED, PATIENCE, most=2 * QUEUED_JOBS)
        product.start_worker()
        sample = product.server.send(ACTION, seconds=3, settle=False)
        queue = keys.RQ_QUEUE + keys.QUEUES["background"]
        left = sum(map(product.redis.client.llen, (queue, f"{queue}:default:{BACKGROUND.tool}")))
    note = f"of {sample.good:,}; median {sample.median_ms:.0f} ms; {left:,} jobs still queued"
    too_few = left < QUEUED_JOBS
    return [Figure(PRODUCT, sample.slowest_ms, "ms", note, sample.faults + too_few)]


def soak(lab: Lab) -> list[Figure]:
    sizes: dict[str, list[float]] = {"web": [], "worker": [], "Redis": []}
    with lab.site.within("soak") as site:
        product = Product(site, lab.upstream_url, CONNECTOR_CALL_IDLE_SECONDS=SOAK_CALL_SECONDS)
        product.start_worker()
        for _ in range(SOAK_ROUNDS):
            for load, runs in SOAK_MIX:
                product.server.prime(load, PATIENCE, most=runs)
            for name in ("web", "worker"):
                sizes[name].append(product.server.processes[name].megabytes())
            sizes["Redis"].append(product.redis.client.info()["used_memory"] / 2**20)
    return [
        Figure(
            name,
            series[-1] / series[SOAK_ROUNDS // 2 - 1],
            "times",
            f"MiB after each 20,000: {' '.join(f'{size:.0f}' for size in series)}",
        )
        for name, series in sizes.items()
    ]

"""How many tool calls each system answers, and how soon."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bench.archiving import watching_archiver
from bench.figures import Figure
from bench.lab import Lab
from bench.load import ACTION, HTTP_LOOKUP, LOOKUP, THREE_LOOKUPS, Load, Sample
from bench.systems.base import N8N, PRODUCT, Server

OLDEST = "oldest unarchived record"
WARM_UP_SECONDS = 2
# n8n answers tens of requests a second, so its compiler needs longer to see as many.
N8N_WARM_UP_SECONDS = 10
# These keep n8n's processor full. More would only queue, and take minutes to drain.
N8N_CONNECTIONS = 64


def lookup_throughput(lab: Lab) -> list[Figure]:
    """A lookup that was answered and that SQL lacks at the end is a fault."""
    servers = [lab.product.server, lab.bare_flask, *lab.peers]
    _warm_up(servers, LOOKUP)
    before = {server.name: server.cpu_seconds() for server in servers}
    with watching_archiver(lab.product) as archiving:
        samples = _alternate(lab, servers, LOOKUP)
    own, *others = _rates(samples)
    missing = abs(sum(sample.good for sample in samples[PRODUCT]) - archiving.stored)
    oldest = Figure(OLDEST, archiving.longest_ms, "ms", f"SQL has {archiving.stored:,}", missing)
    costs = [_cost(each, before[each.name], samples[each.name]) for each in servers]
    return [replace(own, faults=own.faults + missing), *others, oldest, *costs]


def http_throughput(lab: Lab) -> list[Figure]:
    return throughput(lab, [lab.product.server, *lab.peers], HTTP_LOOKUP)


def lookup_latency(lab: Lab) -> list[Figure]:
    return latency(lab, [lab.product.server, lab.bare_flask, *lab.peers], LOOKUP)


def action_latency(lab: Lab) -> list[Figure]:
    return latency(lab, [lab.product.server, *lab.peers], ACTION)


def steps_latency(lab: Lab) -> list[Figure]:
    return latency(lab, [lab.product.server], THREE_LOOKUPS)


def throughput(lab: Lab, servers: Sequence[Server], load: Load) -> list[Figure]:
    _warm_up(servers, load)
    return _rates(_alternate(lab, servers, load))


def latency(lab: Lab, servers: Sequence[Server], load: Load) -> list[Figure]:
    load = replace(load, connections=1)
    _warm_up(servers, load)
    return [
        _summary(name, samples, [sample.median_ms for sample in samples], "ms")
        for name, samples in _alternate(lab, servers, load).items()
    ]


def _rates(by_name: Mapping[str, Sequence[Sample]]) -> list[Figure]:
    return [
        _summary(name, samples, [sample.rate for sample in samples], "requests/s")
        for name, samples in by_name.items()
    ]


def _cost(server: Server, before: Mapping[str, float], samples: Sequence[Sample]) -> Figure:
    sent = sum(sample.sent for sample in samples)
    used = {name: (now - before[name]) * 1e6 / sent for name, now in server.cpu_seconds().items()}
    note = ", ".join(f"{name} {microseconds:,.0f}" for name, microseconds in used.items())
    return Figure(f"CPU, {server.name}", sum(used.values()), "µs each", note)


def _warm_up(servers: Sequence[Server], load: Load) -> None:
    gentle = replace(load, connections=min(load.connections, LOOKUP.connections))
    for server in servers:
        server.prime(gentle, N8N_WARM_UP_SECONDS if server.name == N8N else WARM_UP_SECONDS)


def _alternate(lab: Lab, servers: Sequence[Server], load: Load) -> dict[str, list[Sample]]:
    """Takes turns in each round, so that a noisy minute falls on every system alike."""
    samples: dict[str, list[Sample]] = {server.name: [] for server in servers}
    for _ in range(lab.rounds):
        for server in servers:
            most = N8N_CONNECTIONS if server.name == N8N else load.connections
            own = replace(load, connections=min(load.connections, most))
            samples[server.name].append(server.send(own, lab.seconds))
    return samples


def _summary(name: str, samples: Sequence[Sample], values: Sequence[float], unit: str) -> Figure:
    p99 = statistics.median(sample.p99_ms for sample in samples)
    note = f"p99 {p99:,.1f} ms; {sum(sample.good for sample in samples):,} right answers"
    if fault := next((sample.first_fault for sample in samples if sample.first_fault), None):
        note += f"; first wrong one: {fault}"
    faults = sum(sample.faults for sample in samples)
    return Figure(name, statistics.median(values), unit, note, faults, tuple(values))

"""The caller's total wait in one scripted call, with 50 calls at once."""

import statistics
import time
from collections import Counter
from dataclasses import dataclass, field

from bench.call import audit, on_node_red, on_product
from bench.call.callers import CALLS, STEPS, Caller, Crowd
from bench.call.stand_ins import read_log
from bench.figures import Figure
from bench.install import BenchError
from bench.lab import Lab
from bench.processes import Site
from bench.systems.base import NODE_RED, PRODUCT, Server
from bench.timing import percentile

UNPREFETCHED = f"{PRODUCT}, prefetch off"
BY_HAND = f"{NODE_RED}, prefetch by hand"
REQUESTS = "our requests on a caller's time"
SET_UP = "our tokens and new connections on it"
PAUSE_SECONDS = 4
WARM_UP_PAUSE_SECONDS = 1
MOST_ROUNDS = 12  # After more, the callers' days would be full.


@dataclass(slots=True)
class Side:
    server: Server
    crowd: Crowd
    rounds: list[list[Caller]] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, server: Server, events_url: str | None = None) -> "Side":
        return cls(server, Crowd(server.tools_url, events_url or f"{server.tools_url}/events"))

    def play(self, lab: Lab) -> None:
        """A brisk unmeasured turn first, so that each side has its tokens and its connections."""
        self.faults += (
            fault for each in self._ring(WARM_UP_PAUSE_SECONDS) for fault in each.faults
        )
        began = time.monotonic()
        callers = self._ring(PAUSE_SECONDS)
        log = read_log(lab.services, began)
        self.rounds.append(callers)
        self.counts += audit.on_callers_time(callers, log)
        self.faults += (fault for each in callers for fault in each.faults)
        self.faults += audit.wrong_bookings(callers, log)

    def per_call(self, *names: str) -> float:
        return sum(self.counts[name] for name in names) / (CALLS * len(self.rounds))

    def figure(self) -> Figure:
        callers = [caller for each in self.rounds for caller in each]
        totals = [caller.total_ms for caller in callers]
        steps = (
            f"{step} {statistics.median(each.waits[step].milliseconds for each in callers):.0f} ms "
            f"and {self.per_call(step):.3g} requests"
            for step in STEPS
        )
        set_up = (f"{self.per_call(name):.2g} {name}" for name in (audit.TOKENS, audit.CONNECTIONS))
        note = f"p95 {percentile(totals, 95):,.0f} ms; {', '.join(steps)}; {', '.join(set_up)}"
        if self.faults:
            note += f"; first fault: {self.faults[0]}"
        rounds = tuple(statistics.median(c.total_ms for c in each) for each in self.rounds)
        median = statistics.median(totals)
        return Figure(self.server.name, median, "ms", note, len(self.faults), rounds)

    def _ring(self, pause: float) -> list[Caller]:
        callers = self.crowd.ring(pause)
        self.server.settle()
        return callers


def total_wait(lab: Lab) -> list[Figure]:
    if lab.rounds > MOST_ROUNDS:
        raise BenchError(f"The scripted call takes at most {MOST_ROUNDS} rounds.")
    with lab.site.within("call") as site:
        own, *others = sides = _start_sides(lab, site)
        for _ in range(lab.rounds):
            for side in sides:
                side.play(lab)
    return [
        own.figure(),
        *(side.figure() for side in others),
        Figure(REQUESTS, own.per_call(*STEPS), "a call"),
        Figure(SET_UP, own.per_call(audit.TOKENS, audit.CONNECTIONS), "a call"),
    ]


def _start_sides(lab: Lab, site: Site) -> list[Side]:
    sides: list[Side] = []
    for name, prefetch in ((PRODUCT, True), (UNPREFETCHED, False)):
        own = f"product-{len(sides)}"
        server = on_product.start(
            site.within(own), lab.services, name, f"{own}@example.com", prefetch=prefetch
        )
        sides.append(Side.of(server, server.tools_url.replace("/tools", "/events")))
    if not (lab.node_red_package and lab.n8n):
        return sides
    for name, prefetch in ((NODE_RED, False), (BY_HAND, True)):
        own = f"node-red-{len(sides)}"
        given = site.within(own), lab.node_red_package, lab.services, name, f"{own}@example.com"
        sides.append(Side.of(on_node_red.start(*given, prefetch=prefetch)))
    return [*sides, Side.of(lab.n8n)]

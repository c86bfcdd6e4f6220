"""What hundreds of workspaces add to a tool call, and to each process."""

import sys
import time
from dataclasses import replace

from bench.archiving import watching_archiver
from bench.figures import Figure
from bench.flows.answers import OLDEST, latency
from bench.flows.footprint import MEGABYTES
from bench.lab import Lab
from bench.load import LOOKUP
from bench.processes import Site, peak_megabytes
from bench.systems.product import Product

WORKSPACES = 200
TOOLS = 20
ONE, MANY = "one workspace", f"{WORKSPACES} workspaces"
IDLE_SECONDS = 10  # Two rounds of the housekeeping.


def many_workspaces(lab: Lab) -> list[Figure]:
    """Each call goes to the next workspace, so that all of them are busy."""
    with lab.site.within("one-workspace") as small, lab.site.within("workspaces") as large:
        one, many = _product(lab, small, 1), _product(lab, large, WORKSPACES)
        servers = [
            replace(each.server, name=name, tools_url=f"{each.url}/w/client-0/tools", spread=count)
            for each, name, count in ((one, ONE, 1), (many, MANY, WORKSPACES))
        ]
        with peak_megabytes(many.server.processes) as peaks:
            servers[1].prime(LOOKUP, seconds=2)
        with watching_archiver(many) as archiving:
            figures = latency(lab, servers, LOOKUP)
        before = [sum(server.cpu_seconds().values()) for server in servers]
        time.sleep(IDLE_SECONDS)
        for server, earlier in zip(servers, before, strict=True):
            used = sum(server.cpu_seconds().values()) - earlier
            figures.append(Figure(f"idle, {server.name}", 100 * used / IDLE_SECONDS, "% of a core"))
    figures.append(Figure(OLDEST, archiving.longest_ms, "ms", f"with {MANY}"))
    return figures + [Figure(name, peak, MEGABYTES) for name, peak in peaks.items()]


def _product(lab: Lab, site: Site, workspaces: int) -> Product:
    product = Product(site, lab.upstream_url)
    command = [sys.executable, "-m", "bench.programs.workspaces", str(workspaces), str(TOOLS)]
    site.run("workspaces", command, product.settings)
    product.start_worker()
    return product

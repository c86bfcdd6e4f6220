"""The systems of one benchmark run, each started when a flow first needs it."""

import sys
from functools import cached_property

from bench.call.business import Services
from bench.call.stand_ins import start_stand_ins
from bench.install import install_n8n, install_node_red
from bench.processes import Site, free_port, listens
from bench.systems.base import Server
from bench.systems.n8n import start_n8n
from bench.systems.node_red import order_flows, start_node_red
from bench.systems.product import Product, start_bare_flask


class Lab:
    def __init__(self, site: Site, seconds: float, rounds: int, with_peers: bool) -> None:
        self.site = site
        self.seconds = seconds
        self.rounds = rounds
        # Installed before anything is timed.
        self._n8n_package = install_n8n() if with_peers else None
        self.node_red_package = install_node_red() if with_peers else None

    @cached_property
    def upstream_url(self) -> str:
        port = free_port()
        command = [sys.executable, "-m", "bench.programs.upstream", str(port)]
        self.site.start("upstream", command, {}).wait_until("the upstream", lambda: listens(port))
        return f"http://127.0.0.1:{port}"

    @cached_property
    def product(self) -> Product:
        product = Product(self.site.within("product"), self.upstream_url)
        product.start_worker()
        return product

    @cached_property
    def bare_flask(self) -> Server:
        return start_bare_flask(self.site.within("bare-flask"))

    @cached_property
    def services(self) -> Services:
        return start_stand_ins(self.site.within("stand-ins"))

    @cached_property
    def n8n(self) -> Server | None:
        if not (package := self._n8n_package):
            return None
        return start_n8n(self.site.within("n8n"), package, self.upstream_url, self.services)

    @cached_property
    def peers(self) -> list[Server]:
        if not (self.node_red_package and self.n8n):
            return []
        flows = order_flows(self.upstream_url)
        return [
            start_node_red(self.site.within("node-red"), self.node_red_package, flows),
            self.n8n,
        ]

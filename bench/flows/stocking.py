"""A deployment stocked to a given size, and signed-in clients for it."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import requests

from bench.install import ROOT, BenchError
from bench.lab import Lab
from bench.load import LOOKUP, MANY_ACTIONS, TOKEN
from bench.processes import Site
from bench.systems.product import Product
from connector.settings import MIB


@dataclass(frozen=True, slots=True)
class Size:
    tools: int
    subscribers: int
    lookups: int
    transcript_bytes: int


USUAL = Size(100, 10, 1_000, MIB // 2)
LARGE = Size(1000, 100, 10_000, 5 * MIB)

BOOKING = {
    "description": "Find a slot.",
    "kind": "lookup",
    "parameters": {"when": {"type": "datetime"}, "phone": {"type": "phone", "required": False}},
    "reply": "{spoken(when)} is free.",
    "progress_messages": {"before": [{"text": "Checking {spoken(when)}."}]},
}


class Clients:
    def __init__(self, site: Site, product: Product) -> None:
        self.site, self.product = site, product
        self.agent = self._client(TOKEN)
        self.api = self._client(product.api_key)
        self.browser = self._signed_in()

    def _client(self, token: str | None = None) -> requests.Session:
        session = self.site.enter_context(requests.Session())
        session.trust_env = False
        if token:
            session.headers["Authorization"] = f"Bearer {token}"
        return session

    def _signed_in(self) -> requests.Session:
        browser, url = self._client(), f"{self.product.url}/console/login"
        [token] = re.findall(r'name="csrf_token" value="([^"]+)"', browser.get(url).text)
        form = {"csrf_token": token, "password": self.product.password}
        browser.post(url, form).raise_for_status()
        return browser


class Stocked(Clients):
    def __init__(self, lab: Lab, site: Site, size: Size) -> None:
        self.size = size
        file = site.folder / "stock.json"
        file.write_text(json.dumps({"tools": {f"slot_{n}": BOOKING for n in range(size.tools)}}))
        product = Product(
            site,
            lab.upstream_url,
            CONNECTOR_TOOLS=f"{ROOT / 'bench' / 'tools'},{file}",
            CONNECTOR_ALLOW_HOSTS="127.0.0.1",
        )
        product.start_worker()
        super().__init__(site, product)

        product.server.prime(LOOKUP, 120, most=size.lookups)
        product.server.prime(MANY_ACTIONS, 120, most=300)
        for number in range(size.subscribers):
            subscription = {
                "url": f"{lab.upstream_url}/hooks/{number}",
                "events": ["run.succeeded"],
                "tool": "action",
                "rate": 1000,
            }
            reply = self.api.post(f"{product.url}/api/v1/subscriptions", json=subscription)
            reply.raise_for_status()


def timed(send: Callable[[], Any], expected: str = "") -> float:
    """Seconds for a request, whose reply must be a success that holds `expected`."""
    started = time.perf_counter()
    reply = send()
    seconds = time.perf_counter() - started
    if reply.status_code != 200 or reply.history or expected.encode() not in reply.content:
        raise BenchError(f"{reply.url} gave {reply.status_code}: {reply.text[:200]}")
    return seconds

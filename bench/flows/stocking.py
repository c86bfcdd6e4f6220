"""A deployment stocked to a given size, and signed-in clients for it."""

import json
import re
from dataclasses import dataclass, replace

import requests

from bench.install import ROOT
from bench.lab import Lab
from bench.load import LOOKUP, MANY_ACTIONS, TOKEN
from bench.processes import Site
from bench.systems.product import Product
from connector.settings import MIB, Settings

RUNS_PER_MIB = 1100  # More than fit, so that history is at its cap.


@dataclass(frozen=True, slots=True)
class Size:
    tools: int
    subscribers: int
    history_mb: float
    transcript_bytes: int


USUAL = Size(100, 10, Settings().history_mb / 10, MIB // 2)
LARGE = Size(1000, 100, Settings().history_mb, 5 * MIB)
FULL_HISTORY = replace(USUAL, history_mb=LARGE.history_mb)

BOOKING = {
    "description": "Find a slot.",
    "kind": "lookup",
    "parameters": {"when": {"type": "datetime"}, "phone": {"type": "phone", "required": False}},
    "reply": "{spoken(when)} is free.",
    "progress_messages": {"before": [{"text": "Checking {spoken(when)}."}]},
}


class Stocked:
    def __init__(self, lab: Lab, site: Site, size: Size) -> None:
        self.site, self.size = site, size
        file = site.folder / "stock.json"
        file.write_text(json.dumps({"tools": {f"slot_{n}": BOOKING for n in range(size.tools)}}))
        self.product = product = Product(
            site,
            lab.upstream_url,
            CONNECTOR_TOOLS=f"{ROOT / 'bench' / 'tools'},{file}",
            CONNECTOR_HISTORY_MB=str(size.history_mb),
            CONNECTOR_ALLOW_HOSTS="127.0.0.1",
        )
        product.start_worker()
        self.agent = self._client(TOKEN)
        self.api = self._client(product.api_key)
        self.browser = self._signed_in()

        product.server.prime(LOOKUP, 120, most=round(size.history_mb * RUNS_PER_MIB))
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
            self.subscription: str = reply.json()["id"]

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

"""A deployment stocked to a given size, and signed-in clients for it."""

import itertools
import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import requests

from bench.call.business import at_hour
from bench.flows import call_lists, tables
from bench.install import ROOT, BenchError
from bench.lab import Lab
from bench.load import LOOKUP, MANY_ACTIONS, TOKEN, Load
from bench.processes import Site
from bench.systems.product import Product
from connector.settings import MIB


@dataclass(frozen=True, slots=True)
class Size:
    tools: int
    subscribers: int
    lookups: int
    transcript_bytes: int
    table_rows: int
    contacts: int
    failures: int
    bookings: int
    imported_tools: int


USUAL = Size(100, 10, 1_000, MIB // 2, 2_000, 1_000, 100, 50, 5)
LARGE = Size(1000, 100, 10_000, 5 * MIB, 20_000, 10_000, 1_000, 500, 50)

BOOKING = {
    "description": "Find a slot.",
    "kind": "lookup",
    "parameters": {"when": {"type": "datetime"}, "phone": {"type": "phone", "required": False}},
    "reply": "{spoken(when)} is free.",
    "progress_messages": {"before": [{"text": "Checking {spoken(when)}."}]},
}
REFUSING = {
    "description": "Refuse an order.",
    "deadline": 25,
    "parameters": {"order_id": "string"},
    "http": {"url": "{secrets.UPSTREAM}/hooks/{order_id}", "success_when": "summary == 'Never'"},
    "progress_messages": {"failure": "Order {order_id} is refused."},
}
REFUSED = Load("refuse", 16, 1, "failed", "Order (%d+) is refused")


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
        tools = {f"slot_{n}": BOOKING for n in range(size.tools)} | {"refuse": REFUSING}
        definitions = {
            "tools": {**tools, **tables.DEFINITIONS["tools"]},
            "tables": tables.DEFINITIONS["tables"],
            "calendars": {"dental": {"hours": "any", "timezone": "UTC"}},
        }
        file.write_text(json.dumps(definitions))
        product = Product(
            site,
            lab.upstream_url,
            CONNECTOR_TOOLS=f"{ROOT / 'bench' / 'tools'},{file}",
            CONNECTOR_ALLOW_HOSTS="127.0.0.1",
            RETELL_API_KEY="unused",
            RETELL_API_URL=lab.upstream_url,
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
            self.create("subscriptions", json=subscription)

        product.server.prime(REFUSED, 120, most=size.failures)
        self.rows = tables.customers(size.table_rows)
        self.upload(self.rows)
        self.call_list = self.create("call-lists", json=call_lists.list_settings())["id"]
        sheet = "leads.csv", call_lists.leads(size.contacts)
        self.create(f"call-lists/{self.call_list}/contacts", files={"file": sheet})
        # Every hour is booked from here on, which leaves the half hours free.
        self.first_booking = at_hour(datetime.now(UTC).date() + timedelta(2), 0)
        for hour in range(size.bookings):
            start = self.first_booking + timedelta(hours=hour)
            booking = {"start": start.isoformat(), "name": "Dana", "phone": f"+1415200{hour:04}"}
            self.create("calendars/dental/bookings", json=booking)
        self.turns = itertools.count()
        product.server.settle()

    def create(self, path: str, **content: Any) -> Any:
        reply = self.api.post(f"{self.product.url}/api/v1/{path}", **content)
        if not reply.ok:
            raise BenchError(f"{reply.url} gave {reply.status_code}: {reply.text[:200]}")
        return reply.json()

    def upload(self, rows: list[tables.Row]) -> float:
        url, sheet = f"{self.product.url}/api/v1/tables/customers", tables.as_sheet(rows)
        return timed(lambda: self.api.put(url, sheet), str(len(rows)))


def timed(send: Callable[[], Any], expected: str = "") -> float:
    """Seconds for a request, whose reply must be a success that holds `expected`."""
    started = time.perf_counter()
    reply = send()
    seconds = time.perf_counter() - started
    if reply.status_code != 200 or reply.history or expected.encode() not in reply.content:
        raise BenchError(f"{reply.url} gave {reply.status_code}: {reply.text[:200]}")
    return seconds

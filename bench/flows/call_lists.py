"""How a call list's loading grows with its size, and what it costs Redis while it waits."""

import time
from datetime import UTC, datetime, timedelta
from typing import Any

import redis
import requests

from bench.figures import Figure
from bench.lab import Lab
from bench.systems.product import Product

SIZES = (10_000, 100_000)
SMALL, LARGE = (f"{size:,} rows" for size in SIZES)
KEYS = "Redis keys that the waiting lists added"
AREAS = (202, 312, 415, 602, 907)
WAIT_SECONDS = 3


def loading(lab: Lab) -> list[Figure]:
    """The lists are started outside their hours, so nobody is dialled."""
    with lab.site.within("call-lists") as site:
        platform = {"RETELL_API_KEY": "unused", "RETELL_API_URL": lab.upstream_url}
        product = Product(site, lab.upstream_url, **platform)
        product.start_worker()
        for _ in range(4):  # Each web process loads its tables of numbers at its first list.
            _load(product, 10)
        with redis.Redis.from_url(product.redis.url) as store:
            time.sleep(WAIT_SECONDS)
            before = set(store.scan_iter())
            figures = [_load(product, size) for size in SIZES]
            time.sleep(WAIT_SECONDS)
            added = len(set(store.scan_iter()) - before)
    return [*figures, Figure(KEYS, added, "keys")]


def list_settings() -> dict[str, Any]:
    """Its hours are days away."""
    day = datetime.now(UTC) + timedelta(days=3)
    settings = {"name": "Benchmark", "platform": "retell", "agent_id": "none", "consent": True}
    return settings | {"from": "+12025550100", "calling_hours": f"{day:%a} 10:00-17:00"}


def leads(size: int) -> str:
    rows = (
        f"({AREAS[row % len(AREAS)]}) {300 + row // 10_000}-{row % 10_000:04},Lead {row},Plan B\n"
        for row in range(size)
    )
    return f"Phone,Name,Plan\n{''.join(rows)}"


def _load(product: Product, size: int) -> Figure:
    def post(path: str, **options: Any) -> Any:
        headers = {"X-API-Key": product.api_key}
        url = f"{product.url}/api/v1/call-lists{path}"
        reply = requests.post(url, headers=headers, timeout=600, **options)
        reply.raise_for_status()
        return reply.json()

    path, sheet = f"/{post('', json=list_settings())['id']}", leads(size)
    started = time.perf_counter()
    added = post(f"{path}/contacts", files={"file": ("leads.csv", sheet)})["added"]
    seconds = time.perf_counter() - started
    post(f"{path}/start")
    note = f"{seconds:.1f} s in all"
    return Figure(f"{size:,} rows", 1e6 * seconds / size, "µs a row", note, faults=size - added)

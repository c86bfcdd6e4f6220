"""Lookups in a table of 200,000 rows, and how long they and its upload hold up another caller."""

import itertools
import json
import random
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import requests

from bench.figures import Figure
from bench.install import ROOT
from bench.lab import Lab
from bench.load import TOKEN
from bench.systems.product import Product

ROWS = 200_000
WHERE, SEARCH = "`where`, median", "`search`, median"
BESIDE_SEARCH, BESIDE_UPLOAD = (
    f"another caller's longest wait, beside {x}" for x in ("searches", "the upload")
)
SYLLABLES = "ba ker son li mar tin ro wen da vis go mez har per nel cho ful ton shi ram"
STREETS = ("Oak Street", "Maple Avenue", "Harbor Road", "Church Lane", "Mill Drive")
LOOKUP = {"description": "Find a customer.", "parameters": {"text": "string"}}
DEFINITIONS: dict[str, dict[str, object]] = {
    "tables": {"customers": {"key": "phone"}},
    "tools": {
        "where": {**LOOKUP, "table": {"name": "customers", "where": {"phone": "{text}"}}},
        "search": {**LOOKUP, "table": {"name": "customers", "search": "{text}"}},
    },
}

Row = tuple[str, str, str, str, str]
Timing = tuple[float, bool]  # Milliseconds, and whether the answer was right.


def table_lookups(lab: Lab) -> list[Figure]:
    """Times are of whole requests, as the caller's platform sees them."""
    rows, choose = customers(ROWS), random.Random(2).choice
    with lab.site.within("tables") as site:
        file = site.folder / "tables.json"
        file.write_text(json.dumps(DEFINITIONS))
        product = Product(
            site,
            lab.upstream_url,
            CONNECTOR_TOOLS=f"{ROOT / 'bench' / 'tools'},{file}",
            GUNICORN_CMD_ARGS="--workers 1",  # So that both callers meet in one process.
        )
        product.start_worker()
        call = _caller(product)

        def upload() -> list[Timing]:
            sheet = as_sheet(rows)
            url, start = f"{product.url}/api/v1/tables/customers", time.perf_counter()
            reply = requests.put(url, sheet, headers={"X-API-Key": product.api_key}, timeout=600)
            return [(1000 * (time.perf_counter() - start), reply.ok)]

        def lookups(tool: str, ask: Callable[[Row], str]) -> list[Timing]:
            end = time.monotonic() + lab.seconds
            asked = itertools.takewhile(lambda _: time.monotonic() < end, itertools.count())
            picked = (choose(rows) for _ in asked)
            return [call(tool, {"text": ask(row)}, row[4]) for row in picked]

        [(upload_ms, loaded)], beside_upload = _beside(product, upload)
        wheres = lookups("where", lambda row: f"+1{row[0].replace('-', '')}")
        searches = lookups("search", misheard)
        _, beside_search = _beside(product, lambda: lookups("search", misheard))
    return [
        _median(WHERE, wheres),
        _median(SEARCH, searches),
        _longest(BESIDE_SEARCH, beside_search),
        Figure("the upload", upload_ms / 1000, "s", f"{ROWS:,} rows", faults=int(not loaded)),
        _longest(BESIDE_UPLOAD, beside_upload),
    ]


def customers(count: int) -> list[Row]:
    chance, syllables = random.Random(1), SYLLABLES.split()

    def name(length: int) -> str:
        return "".join(chance.choices(syllables, k=length)).title()

    return [
        (
            f"415-{200 + number // 10_000}-{number % 10_000:04}",
            f"{name(2)} {name(3)}",
            f"{chance.randrange(1, 2000)} {chance.choice(STREETS)}",
            chance.choice(("Basic", "Family", "Premium")),
            f"C{number:06}",
        )
        for number in range(count)
    ]


def as_sheet(rows: list[Row]) -> str:
    return "\n".join(map(",".join, [("phone", "name", "address", "plan", "id"), *rows]))


def misheard(row: Row) -> str:
    """With filler words, a split name and a doubled letter."""
    first, last = row[1].split()
    return f"um it's {first[:2]} {first[2:]} {last}{last[-1]} at {row[2]}"


def _caller(product: Product) -> Callable[[str, dict[str, str], str], Timing]:
    session = requests.Session()
    session.trust_env = False
    session.headers["Authorization"] = f"Bearer {TOKEN}"

    def call(tool: str, arguments: dict[str, str], wanted: str) -> Timing:
        reply = session.post(f"{product.url}/tools/{tool}", json=arguments, timeout=60)
        return 1000 * reply.elapsed.total_seconds(), wanted in reply.text

    return call


def _beside(
    product: Product, work: Callable[[], list[Timing]]
) -> tuple[list[Timing], list[Timing]]:
    """What the work gives, and the timings of another caller meanwhile."""
    done, call = threading.Event(), _caller(product)

    def other_caller() -> list[Timing]:
        timings = []
        while not done.wait(0.005):
            timings.append(call("lookup", {"order_id": "7"}, "has shipped"))
        return timings

    with ThreadPoolExecutor(1) as pool:
        others = pool.submit(other_caller)
        try:
            own = work()
        finally:
            done.set()
        return own, others.result()


def _median(subject: str, timings: list[Timing]) -> Figure:
    times = sorted(milliseconds for milliseconds, _ in timings)
    note = f"99th percentile {times[len(times) * 99 // 100]:.1f} ms, of {len(times):,}"
    return Figure(subject, statistics.median(times), "ms", note, _faults(timings))


def _longest(subject: str, timings: list[Timing]) -> Figure:
    note = f"median {statistics.median(ms for ms, _ in timings):.1f} ms"
    return Figure(subject, max(timings)[0], "ms", note, _faults(timings))


def _faults(timings: list[Timing]) -> int:
    return sum(not is_right for _, is_right in timings)

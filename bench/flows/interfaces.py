"""How each interface's time grows with the size of what is behind it."""

import json
import secrets
import statistics
import time
from collections.abc import Callable, Mapping
from datetime import timedelta
from functools import partial
from typing import Any

import requests

from bench.figures import Figure
from bench.flows.stocking import LARGE, USUAL, Size, Stocked, timed
from bench.flows.tables import Row, misheard
from bench.lab import Lab
from bench.load import ACTION

Timer = Callable[[Stocked], float]  # Seconds for one checked use.

TURNS = 41
SLOW_TURNS = 3
ENOUGH = 2  # Seconds of turns, after which an interface gets no more.
EVENTS = 20
ORDER = {"order_id": "7"}
SHIPPED = "Order 7 has shipped"
WORD = {"word": "hello", "start": 1.25, "end": 1.5}

PAGES = {"overview": "/", "tools": "/tools", "Zaps": "/zaps"}
# Each path, with a text that shows that its reply has what was stocked.
LISTS = {
    "api/v1/inbox": '"failed"',
    "api/v1/inbox/items?kind=failed": "refuse",
    "console/inbox?kind=failed": "refuse",
    "api/v1/tables/customers/rows": "C000000",
    "console/tables/customers": "C000000",
    "api/v1/calendars/dental/bookings": "Dana",
    "console/calendars/dental?from={day}": "Dana",
    "api/v1/call-lists/{list}": "Benchmark",
    "api/v1/call-lists/{list}/contacts": "Lead ",
    "console/call-lists": "Benchmark",
    "console/call-lists/{list}": "Benchmark",
}
MCP_HEADERS = {
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": "2025-06-18",
}


def every_interface(lab: Lab) -> list[Figure]:
    vapi_call = {"id": "t", "function": {"name": "lookup", "arguments": ORDER}}
    quick: dict[str, Timer] = {
        "FlowbotAI": partial(_tool, "/tools/lookup", ORDER),
        "Ultravox": partial(_tool, "/ultravox/tools/lookup", ORDER),
        "Live Hub": partial(_tool, "/livehub/tools/lookup", ORDER),
        "ElevenLabs": partial(_tool, "/elevenlabs/tools/lookup", ORDER),
        "CMND": partial(_tool, "/cmnd/run-cmnd-tool", {"toolName": "lookup", "props": ORDER}),
        "Vapi": partial(
            _tool, "/vapi/tools", {"message": {"type": "tool-calls", "toolCallList": [vapi_call]}}
        ),
        "Retell, with transcript": _retell,
        "event stream": partial(_tool, "/stream/tools/lookup", ORDER),
        "a common date": partial(_date, "tomorrow 2pm"),
        "an unusual date": partial(_date, "March 9th 2099 at 2pm"),
        "CMND's tool list": lambda stocked: _get(stocked, stocked.agent, "/cmnd/cmnd-tools"),
        **{
            f"API {name}": partial(_list, name)
            for name in ("tools", "runs", "calls", "events", "subscriptions")
        },
        **{f"console {name}": partial(_page, path) for name, path in PAGES.items()},
        "MCP tools/list": partial(_mcp, "tools/list", {}, "slot_0"),
        "MCP tools/call": partial(
            _mcp, "tools/call", {"name": "lookup", "arguments": ORDER}, SHIPPED
        ),
        "calendar find_slots": _find_slots,
        "calendar book": _book,
        "calendar my_bookings": _my_bookings,
        "table where": partial(_table, "where", lambda row: row[0]),
        "table search": partial(_table, "search", misheard),
        **{path: partial(_stocked_list, path, text) for path, text in LISTS.items()},
    }
    slow: dict[str, Timer] = {
        "one delivery": _delivery,
        "table upload": lambda stocked: stocked.upload(stocked.rows[next(stocked.turns) :]),
        "call list's results": partial(
            _stocked_list, "api/v1/call-lists/{list}/results.csv", "Lead "
        ),
        "import": _import,
        "connector --help": partial(_command, ["--help"]),
        "connector check": partial(_command, ["check"]),
        "connector runs list": partial(_command, ["runs", "list"]),
    }
    return _compare(lab, "interfaces", LARGE, quick, slow)


def _compare(
    lab: Lab, name: str, large: Size, quick: Mapping[str, Timer], slow: Mapping[str, Timer]
) -> list[Figure]:
    figures = []
    with lab.site.within(name) as site:
        both = [
            Stocked(lab, site.within("usual"), USUAL),
            Stocked(lab, site.within("large"), large),
        ]
        for subject, timer in {**quick, **slow}.items():
            most = TURNS if subject in quick else SLOW_TURNS
            turns: list[list[float]] = []
            while len(turns) < SLOW_TURNS or (len(turns) < most and sum(map(sum, turns)) < ENOUGH):
                turns.append([timer(stocked) for stocked in both])
            small, big = (statistics.median(each) * 1000 for each in zip(*turns, strict=True))
            figures.append(Figure(subject, big / small, "times", f"{small:.2f} ms, {big:.2f} ms"))
    return figures


def _get(stocked: Stocked, client: Any, path: str) -> float:
    return timed(lambda: client.get(stocked.product.url + path))


def _page(path: str, stocked: Stocked) -> float:
    return _get(stocked, stocked.browser, f"/console{path}")


def _list(name: str, stocked: Stocked) -> float:
    return _get(stocked, stocked.api, f"/api/v1/{name}")


def _stocked_list(path: str, expected: str, stocked: Stocked) -> float:
    client = stocked.browser if path.startswith("console") else stocked.api
    path = path.format(list=stocked.call_list, day=stocked.first_booking.date())
    return timed(lambda: client.get(f"{stocked.product.url}/{path}"), expected)


def _mcp(method: str, params: object, expected: str, stocked: Stocked) -> float:
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return _tool("/mcp", body, stocked, expected, MCP_HEADERS)


def _find_slots(stocked: Stocked) -> float:
    day = stocked.first_booking.date().isoformat()
    return _tool("/tools/dental_find_slots", {"day": day}, stocked, f"{day}T00:30")


def _book(stocked: Stocked) -> float:
    start = stocked.first_booking + timedelta(hours=next(stocked.turns), minutes=30)
    arguments = {"start": start.isoformat(), "name": "Lee"}
    return _tool("/tools/dental_book", arguments, stocked, "booked", {"X-Caller": "+12025550142"})


def _my_bookings(stocked: Stocked) -> float:
    expected = f"{stocked.first_booking:%Y-%m-%dT%H:%M}"
    return _tool("/tools/dental_my_bookings", {}, stocked, expected, {"X-Caller": "+14152000000"})


def _table(tool: str, ask: Callable[[Row], str], stocked: Stocked) -> float:
    row = stocked.rows[next(stocked.turns)]
    return _tool(f"/tools/{tool}", {"text": ask(row)}, stocked, row[4])


def _import(stocked: Stocked) -> float:
    fields = {f"field_{number}": {"type": "string"} for number in range(10)}
    schema = {"type": "object", "properties": fields}
    tools = [
        {"name": f"pasted_{number}", "description": "A tool.", "parameters": schema}
        for number in range(stocked.size.imported_tools)
    ]
    url, body = f"{stocked.product.url}/api/v1/imports", {"text": json.dumps(tools)}
    return timed(lambda: stocked.api.post(url, json=body), str(tools[-1]["name"]))


def _tool(
    path: str,
    body: object,
    stocked: Stocked,
    expected: str = SHIPPED,
    more_headers: Mapping[str, str] | None = None,
) -> float:
    data = json.dumps(body).encode()
    headers = {"X-Call-Id": secrets.token_hex(8), "Content-Type": "application/json"}
    headers |= more_headers or {}
    url = stocked.product.url + path
    return timed(lambda: stocked.agent.post(url, data, headers=headers), expected)


def _date(spoken: str, stocked: Stocked) -> float:
    return _tool("/tools/slot_0", {"when": spoken, "phone": "(202) 555-0142"}, stocked, "is free")


def _retell(stocked: Stocked) -> float:
    words = [WORD] * (stocked.size.transcript_bytes // len(json.dumps([WORD])))
    call = {"call_id": secrets.token_hex(8), "transcript_with_tool_calls": [{"words": words}]}
    return _tool("/retell/tools/lookup", {"name": "lookup", "args": ORDER, "call": call}, stocked)


def _delivery(stocked: Stocked) -> float:
    """From the first of some actions until every subscriber has them all, for each delivery."""
    product, started = stocked.product, time.perf_counter()
    sample = product.server.send(ACTION, 60, most=EVENTS, settle=False)
    headers = {"Authorization": f"Bearer {product.api_key}"}
    while True:
        url = f"{product.url}/api/v1/subscriptions?limit=200"
        subscriptions = requests.get(url, headers=headers, timeout=30).json()["data"]
        if not any(subscription["backlog"] for subscription in subscriptions):
            return (time.perf_counter() - started) / (sample.good * len(subscriptions))
        time.sleep(0.02)


def _command(arguments: list[str], stocked: Stocked) -> float:
    started = time.perf_counter()
    stocked.site.run("cli", ["connector", *arguments], stocked.product.settings)
    return time.perf_counter() - started

"""How each interface's time grows with the size of what is behind it."""

import json
import secrets
import statistics
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import requests

from bench.figures import Figure
from bench.flows.stocking import LARGE, USUAL, Size, Stocked, timed
from bench.lab import Lab
from bench.load import ACTION

Timer = Callable[[Stocked], float]  # Seconds for one checked use.

TURNS = 41
SLOW_TURNS = 3
EVENTS = 20
ORDER = {"order_id": "7"}
SHIPPED = "Order 7 has shipped"
WORD = {"word": "hello", "start": 1.25, "end": 1.5}

PAGES = {"overview": "/", "tools": "/tools", "Zaps": "/zaps"}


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
    }
    slow: dict[str, Timer] = {
        "one delivery": _delivery,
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
            turns = range(TURNS if subject in quick else SLOW_TURNS)
            times = zip(*([timer(stocked) for stocked in both] for _ in turns), strict=True)
            small, big = (statistics.median(each) * 1000 for each in times)
            figures.append(Figure(subject, big / small, "times", f"{small:.2f} ms, {big:.2f} ms"))
    return figures


def _get(stocked: Stocked, client: Any, path: str) -> float:
    return timed(lambda: client.get(stocked.product.url + path))


def _page(path: str, stocked: Stocked) -> float:
    return _get(stocked, stocked.browser, f"/console{path}")


def _list(name: str, stocked: Stocked) -> float:
    return _get(stocked, stocked.api, f"/api/v1/{name}")


def _tool(path: str, body: object, stocked: Stocked, expected: str = SHIPPED) -> float:
    data = json.dumps(body).encode()
    headers = {"X-Call-Id": secrets.token_hex(8), "Content-Type": "application/json"}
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

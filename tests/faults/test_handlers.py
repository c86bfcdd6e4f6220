"""Python handlers that hog, block, share state or never return."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.deployment import new_call_id
from tests.support.waiting import until

SLOTS = 4
HANDLERS = '''
import asyncio
import ctypes
import threading
from pathlib import Path

import requests

from connector import tool

SESSION = requests.Session()


@tool
def spin(marker: str):
    """Keep the CPU busy."""
    Path(marker).touch()
    while Path(marker).exists():
        sum(range(100_000))
    return "Spun."


@tool
def block(marker: str):
    """Block in C, without letting go of the interpreter's lock."""
    Path(marker).touch()
    ctypes.PyDLL(None).sleep(3)
    return "Blocked."


@tool(deadline=20)
def fetch(url: str):
    """Use a session that every call shares."""
    return SESSION.get(url, timeout=15).text


@tool(deadline=20)
def run_a_loop(text: str):
    """Run an event loop of its own."""
    return asyncio.run(asyncio.sleep(0.05, text))


@tool(timeout=1, deadline=20)
def hang():
    """Never return."""
    threading.Event().wait()


@tool(timeout=1, deadline=20)
def interrupt():
    """Raise what no `except Exception` catches."""
    raise KeyboardInterrupt
'''


@pytest.fixture(scope="module")
def site(new_site):
    with new_site({"handlers.py": HANDLERS}, {"CONNECTOR_LIVE_SLOTS": str(SLOTS)}) as site:
        yield site


def status(response):
    return response.headers["X-Connector-Status"]


@pytest.mark.parametrize("tool", ["spin", "block"])
def test_every_call_is_answered_while_a_handler_hogs_its_process(site, tool, tmp_path):
    marker = tmp_path / "started"
    lookup, ticket = site.work("patient_find"), site.work("ticket")
    with ThreadPoolExecutor() as agents:
        hog = agents.submit(site.call, tool, {"marker": str(marker)}, new_call_id())
        until(marker.exists)
        answers = [agents.submit(work.ask) for work in (lookup, ticket)]

        assert answers[0].result() == "succeeded"
        assert answers[1].result() == "succeeded"
        assert status(hog.result()) == "pending"
    assert site.run(hog.result()).status == "running"  # So all were answered before it ended.
    marker.unlink()
    assert (site.finished(hog.result()).status, ticket.ends()) == ("succeeded", "succeeded")


def test_handlers_can_share_a_requests_session(site):
    site.upstream.on("/echo/", lambda request: request.path)
    paths = [f"/echo/{number}" for number in range(60)]

    def fetch(path):
        return site.call("fetch", {"url": site.upstream.url + path}, new_call_id()).json()["result"]

    with ThreadPoolExecutor(12) as agents:
        assert list(agents.map(fetch, paths)) == paths


def test_handlers_can_each_call_asyncio_run(site):
    texts = [f"Text {number}" for number in range(12)]

    def run_a_loop(text):
        return site.call("run_a_loop", {"text": text}, new_call_id()).json()["result"]

    with ThreadPoolExecutor(12) as agents:
        assert list(agents.map(run_a_loop, texts)) == texts


@pytest.mark.parametrize("tool", ["interrupt", "hang"])
def test_handlers_that_never_return_do_not_starve_the_queue(site, tool):
    with ThreadPoolExecutor(SLOTS) as agents:
        responses = agents.map(lambda _: site.call(tool, {}, new_call_id()), range(SLOTS))
        last = "failed" if tool == "hang" else "unknown"  # It could get no slot.
        assert sorted(map(status, responses)) == [last] + ["unknown"] * (SLOTS - 1)

    assert site.work("patient_ticket").ask() == "succeeded"

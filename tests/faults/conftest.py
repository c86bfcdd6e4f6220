"""A deployment whose tools all call one upstream, and which tests are free to break."""

import contextlib
import json
import threading
import uuid

import pytest

from connector.redis.connection import RedisUnavailable
from tests.support.deployment import Deployment, new_call_id
from tests.support.upstream import Respond, Upstream
from tests.support.waiting import until

TOOLS = {
    "ticket": {},
    "patient_ticket": {"deadline": 20},
    "payment": {"idempotent": True},
    "note": {"wait_for_response": False},
    "find": {"kind": "lookup"},
    "patient_find": {"kind": "lookup", "deadline": 20},
}


class Work:
    """One request, which can be repeated, and what the upstream saw of it."""

    def __init__(self, site, tool, replies):
        self._site, self._tool = site, tool
        self.reference, self.call_id = uuid.uuid4().hex, new_call_id()
        self.gate = threading.Event()
        self.response = None
        site.upstream.on(f"/{self.reference}", *replies or ["Done."])

    def ask(self):
        self.response = self._site.call(self._tool, {"reference": self.reference}, self.call_id)
        return self.response.headers["X-Connector-Status"]

    @property
    def arrivals(self):
        return self._site.upstream.received(f"/{self.reference}")

    @property
    def run_id(self):
        if self.arrivals:
            return self.arrivals[0].headers["Idempotency-Key"]
        return self.response.headers["X-Connector-Run-Id"]

    @property
    def run(self):
        return self._site.run(self.run_id)

    def ends(self, timeout=30):
        return self._site.finished(self.run_id, timeout).status


class Site(Deployment):
    def __init__(self, upstream, files=None, environment=None, **options):
        shared = {
            "description": "Do some work.",
            "parameters": {"reference": "string"},
            "http": {"url": upstream.url + "/{reference}"},
        }
        tools = json.dumps({"tools": {name: shared | keys for name, keys in TOOLS.items()}})
        super().__init__({"work.json": tools, **(files or {})}, environment, **options)
        self.upstream = upstream

    def work(self, tool, *replies):
        return Work(self, tool, replies)

    def held(self, tool):
        """Work whose first arrival is not answered until its `gate` is set."""
        work = self.work(tool)
        self.upstream.on(f"/{work.reference}", Respond("Done.", gate=work.gate), "Done.")
        return work

    def in_flight(self, tool):
        work = self.held(tool)
        assert work.ask() in ("pending", "accepted")
        until(lambda: work.arrivals)
        return work

    def mend(self):
        for process in (self.redis, self.web, *self.workers):
            if process.child.poll() is not None:
                process.start()
        self.wait_until_ready()
        until(self._reaches_redis)
        until(lambda: self.work("patient_ticket").ask() == "succeeded", 60, 0.2)

    def _reaches_redis(self):
        """The test's own process sends no heartbeats, so it learns late that Redis restarted."""
        with contextlib.suppress(RedisUnavailable):
            return self.process.store.command("PING")


@pytest.fixture(scope="package")
def new_site():
    @contextlib.contextmanager
    def start(*arguments, **options):
        with Upstream() as upstream, Site(upstream, *arguments, **options) as site:
            yield site

    return start


@pytest.fixture(scope="package")
def shared_site(new_site):
    with new_site() as site:
        yield site


@pytest.fixture
def site(shared_site):
    shared_site.mend()
    return shared_site

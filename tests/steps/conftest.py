"""One deployment whose tools have steps, and an upstream of which each test has its own paths."""

import re
import uuid
from pathlib import Path

import pytest

from tests.support.deployment import ROOT, Deployment, new_call_id
from tests.support.upstream import Upstream

HERE = Path(__file__).parent
MANUAL = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/steps.md").read_text(), re.DOTALL)[1]
PYTHON_TOOLS = '''
import requests
from connector import Call, tool

@tool(lock="chair {key}")
def stamp(key: str, call: Call):
    """Stamp a form."""
    headers = {"Idempotency-Key": call.run_id}
    return requests.post(f"UPSTREAM/{key}/stamp", headers=headers, timeout=30).json()
'''


@pytest.fixture(scope="package")
def system():
    with Upstream() as server:
        yield server


@pytest.fixture(scope="package")
def host(system):
    files = {
        "tools.yaml": (HERE / "tools.yaml").read_text(),
        "manual.yaml": MANUAL,
        "stamping.py": PYTHON_TOOLS,
    }
    files = {name: text.replace("UPSTREAM", system.url) for name, text in files.items()}
    with Deployment(files, {"TOOL_SECRET_DESK": "desk-secret-value"}) as deployment:
        yield deployment


class Job:
    """One call's requests, and what the upstream saw of them. A path answers `{"id": its name}`."""

    def __init__(self, host, system):
        self.host, self.system = host, system
        self.key, self.call_id = uuid.uuid4().hex, new_call_id()
        self.on("", lambda request: {"id": request.path.rpartition("/")[2]})

    def on(self, path, *replies):
        self.system.on(f"/{self.key}/{path}", *replies)

    def ask(self, tool, call_id=None, **arguments):
        self.reply = self.host.call(tool, {"key": self.key, **arguments}, call_id or self.call_id)
        return self.reply.headers["X-Connector-Status"]

    def received(self, path=""):
        return self.system.received(f"/{self.key}/{path}")

    @property
    def paths(self):
        return [request.path.rpartition("/")[2] for request in self.received()]

    @property
    def run_id(self):
        return self.reply.headers["X-Connector-Run-Id"]

    @property
    def run(self):
        if self.reply.headers["X-Connector-Status"] in ("succeeded", "failed"):
            return self.host.finished(self.run_id)  # A lookup is answered before it is stored.
        return self.host.run(self.run_id)

    def ends(self):
        return self.host.finished(self.run_id, 30).status

    def post(self, what, **body):
        return self.host.api("POST", f"/runs/{self.run_id}/{what}", body)


@pytest.fixture
def new_job(host, system):
    return lambda: Job(host, system)


@pytest.fixture
def job(new_job):
    return new_job()

"""One deployment, with two web processes, for all the service tests."""

import uuid
from pathlib import Path

import pytest

from tests.support.deployment import Deployment, new_call_id
from tests.support.upstream import Upstream

HERE = Path(__file__).parent


@pytest.fixture(scope="package")
def system():
    with Upstream() as server:
        yield server


@pytest.fixture(scope="package")
def host(system):
    tools = {
        "tools.yaml": (HERE / "tools.yaml").read_text().replace("UPSTREAM", system.url),
        "python_tools.py": (HERE / "python_tools.py").read_text(),
    }
    settings = {"TOOL_SECRET_SHOP": "shop-secret-value", "CONNECTOR_UNHEARD_SECONDS": "2"}
    with Deployment(tools, settings, webs=2) as deployment:
        yield deployment


@pytest.fixture
def call_id():
    return new_call_id()


class Route:
    """A path on the upstream that one test has to itself."""

    def __init__(self, system, replies):
        self.key = uuid.uuid4().hex
        self.system = system
        system.on(f"/{self.key}", *replies)

    def arguments(self, **more):
        return {"key": self.key, **more}

    @property
    def received(self):
        return self.system.received(f"/{self.key}")


@pytest.fixture
def route(system):
    return lambda *replies: Route(system, replies or [{"confirmation": "B-1"}])

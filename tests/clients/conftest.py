"""A deployment for each module, and a new workspace for each test."""

import pytest

from tests.calls.site import Site
from tests.clients.agency import Client
from tests.console.visitors import Visitor


@pytest.fixture(scope="module")
def database():
    """A module with queries of its own overrides this, to run on both kinds."""
    return {}


@pytest.fixture(scope="module")
def site(database):
    settings = {"CONNECTOR_CALL_POLL_SECONDS": "0.3", "TOOL_SECRET_GIVEN": "given"}
    with Site({}, settings | database) as running:
        yield running


@pytest.fixture
def client(site):
    return Client(site)


@pytest.fixture(scope="module")
def operator(site):
    visitor = Visitor(site.deployment)
    visitor.sign_in()
    return visitor

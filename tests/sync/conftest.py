"""One deployment, whose vendors are mocks. Each test has a workspace of its own."""

import pytest

from tests.support.deployment import Deployment
from tests.support.vendors import Vendors
from tests.sync.agency import NAMES, Agency


@pytest.fixture(scope="module")
def vendors():
    with Vendors(*NAMES) as mocks:
        yield mocks


@pytest.fixture(scope="module")
def deployment(vendors):
    with Deployment(environment=vendors.environment, workers=0) as running:
        yield running


@pytest.fixture
def agency(deployment, vendors, name):
    vendor = vendors[name]
    vendor.log.clear()
    if name == "retell":
        vendor.hides_headers, vendor.engine["type"] = False, "retell-llm"
        vendor.versions[:] = [vendor.versions[0] | {"general_tools": [], "states": []}]
    else:
        vendor.tools.clear()
        vendor.tools.hides_headers = False
    yield Agency(deployment, vendor)
    faults, vendor.faults = vendor.faults, []
    assert not faults

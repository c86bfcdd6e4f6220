"""One deployment, in which each test has a workspace and a mock of its own."""

import pytest

from tests.recipes.business import Business
from tests.support.deployment import Deployment
from tests.support.vendors import Vendors


@pytest.fixture(scope="package")
def vendors():
    with Vendors("vapi") as mocks:
        yield mocks


@pytest.fixture(scope="package")
def deployment(vendors):
    settings = vendors.environment | {"CONNECTOR_UNHEARD_SECONDS": "0.2"}
    with Deployment(environment=settings) as running:
        yield running


@pytest.fixture
def business(deployment):
    return Business(deployment)

"""Platforms that are connected to their vendors' mocks."""

import pytest

from connector.outbound.client import Client
from connector.platforms.registry import build_platforms
from connector.settings import Settings
from tests.platforms.samples import HOST, TOKEN
from tests.support.vendors import Vendors


@pytest.fixture
def vendors(name):
    with Vendors(name) as mocks:
        yield mocks


@pytest.fixture
def vendor(vendors, name):
    return vendors[name]


@pytest.fixture
def platform(vendors, name):
    settings = Settings(tool_tokens=("older", TOKEN), public_url=HOST, accounts=vendors.accounts)
    client = Client()
    yield build_platforms(settings, client)[name]
    client.close()

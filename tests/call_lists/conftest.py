"""One deployment with mocked platforms, and lists made through its API."""

import pytest

from tests.call_lists.lists import Lists
from tests.calls.site import Site


@pytest.fixture(scope="package")
def site():
    with Site({}, {"RETELL_MAX_CALLS": "3"}) as running:
        running.host.subscriptions.create(
            f"{running.upstream.url}/contacts", ["contact.finished"], rate=1000
        )
        yield running


@pytest.fixture
def lists(site):
    made = Lists(site.deployment)
    yield made
    for each in made.made:
        site.deployment.api("DELETE", each.path)

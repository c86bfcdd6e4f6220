"""Deployments with every vendor mocked, shared by the tests of a module."""

import pytest

from tests.calls.site import Site


@pytest.fixture(scope="module")
def site(request):
    """A module sets `TOOLS` and `SETTINGS` to what it needs."""
    tools = getattr(request.module, "TOOLS", {})
    with Site(tools, getattr(request.module, "SETTINGS", {})) as running:
        yield running

"""Fixtures for every test."""

import pytest
from hypothesis import settings

from tests.support.upstream import Upstream

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def upstream():
    with Upstream() as server:
        yield server

import pytest

from tests.support.oauth import OAuthServer


@pytest.fixture
def oauth():
    with OAuthServer() as server:
        yield server

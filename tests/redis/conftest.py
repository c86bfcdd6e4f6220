"""A Redis of the test's own, and a store on it."""

import pytest

from connector.redis.connection import RedisStore
from connector.settings import Settings
from tests.support.deployment import RedisServer


@pytest.fixture
def server(tmp_path):
    server = RedisServer(tmp_path).start()
    yield server
    server.kill()


@pytest.fixture
def store(server):
    store = RedisStore(Settings(redis_url=server.url))
    store.check()
    yield store
    store.close()

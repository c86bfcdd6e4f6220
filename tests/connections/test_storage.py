"""Redis and SQL make up for each other, on both databases."""

import pytest

from connector.connections.state import Token
from connector.database.connection_tables import connection_states
from tests.connections.steps import connect
from tests.support.deployment import Deployment

AUTH = {"type": "oauth2", "grant": "authorization_code", "client_id": "voice"}
AUTH |= dict.fromkeys(("token_url", "authorize_url"), "http://127.0.0.1:1")


@pytest.fixture(scope="module")
def stores(new_database):
    """No web process or worker is started."""
    deployment = Deployment(environment={"DATABASE_URL": new_database()})
    deployment.redis.start()
    yield deployment
    deployment.__exit__()


def signed_in(stores):
    connections = stores.host.connections
    connection = connections.require(connect(stores, {"url": "http://127.0.0.1:1", "auth": AUTH}))
    [state] = connections.states.read([connection])
    state = connections.states.write(connection, state.signed_in(Token("a", "first", 0, None)))
    connections.states.reconcile([connection])
    return connections.states, connection, state


def test_a_redis_that_went_back_in_time_gets_the_latest_token_again(stores):
    states, connection, first = signed_in(stores)
    [key] = stores.redis.client.keys(f"*{connection.identity}")
    earlier = stores.redis.client.get(key)
    second = states.write(connection, first.renewed(Token("b", "second", 0, None)))
    assert states.write(connection, first.noting()) == second
    states.reconcile([connection])

    stores.redis.client.set(key, earlier)
    states.reconcile([connection])
    assert states.peek(connection) == second
    stores.redis.client.delete(key)
    assert states.read([connection]) == [second]


def test_only_a_sign_in_that_no_definition_has_had_for_a_week_is_forgotten(stores):
    (states, kept, _), (_, left, _) = signed_in(stores), signed_in(stores)
    states.forget_all_but([kept.identity])
    assert all(state.token for state in states.read([kept, left]))

    stores.sql(connection_states.update().values(used=0))
    states.forget_all_but([kept.identity])
    assert [bool(state.token) for state in states.read([kept, left])] == [True, False]

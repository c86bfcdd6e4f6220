import pytest

from tests.support.deployment import new_call_id
from tests.support.replies import data, result, status
from tests.support.upstream import Respond
from tests.support.waiting import until

TOKEN = "tok-9f8e7d6c5b"
PASSWORD = "correct horse"


@pytest.fixture
def log_in(host, route, call_id):
    def log_in(reply=None, **more):
        upstream = route(reply or {"access_token": TOKEN, "customer_id": 41, "plan": "gold"})
        arguments = upstream.arguments(username="demo", password=PASSWORD, **more)
        return host.call("user_login", arguments, call_id), upstream

    return log_in


def everything_stored(host, *, apart_from):
    client, parts = host.redis.client, []
    for key in client.scan_iter():
        if not key.startswith(apart_from):
            read = {"string": client.get, "hash": client.hgetall}.get(client.type(key))
            parts.append(str(read(key)) if read else "")
    return "\n".join(parts)


def test_a_login_unlocks_its_tools_on_that_call_alone(host, log_in, route, call_id):
    account = route({"balance": 12})
    locked = host.call("balance", account.arguments(), call_id)
    assert status(locked) == "invalid"
    assert "user_login" in result(locked)

    log_in()

    assert data(host.call("balance", account.arguments(), call_id)) == {"balance": 12}
    assert status(host.call("balance", account.arguments(), new_call_id())) == "invalid"
    [request] = account.received
    assert request.headers["Authorization"] == f"Bearer {TOKEN}"


def test_a_login_that_says_ok_false_leaves_its_tools_locked(host, log_in, route, call_id):
    reply, _ = log_in({"ok": False, "access_token": TOKEN})

    assert status(reply) == "failed"
    assert "ask the user to try again" in result(reply)
    assert status(host.call("balance", route().arguments(), call_id)) == "invalid"


def test_a_request_cannot_override_a_remembered_variable(host, log_in, route, call_id):
    log_in()
    account = route()
    host.call("balance", account.arguments(customer=1, variables={"customer": 2}), call_id)
    said = host.call("whoami", {"variables": {"customer": 3}}, call_id)

    assert account.received[0].query == {"customer": ["41"]}
    assert result(said) == "Customer 41, session ***."


def test_secrets_reach_the_upstream_but_not_the_model_history_or_log(host, log_in, route, call_id):
    login, upstream = log_in(code="480917")
    echo = route(lambda request: {"sent": dict(request.headers), "note": f"for {TOKEN}"})
    echoed = host.call("balance", echo.arguments(), call_id)
    refusal, _ = log_in(Respond({"error": f"{PASSWORD} and 480917 are wrong"}, 401), code="480917 ")
    invalid = host.call("user_login", {"password": PASSWORD, "code": "480917"}, call_id)
    for reply in (login, echoed, refusal, invalid):
        until(lambda: host.finished(reply).told)  # noqa: B023

    assert upstream.received[0].json["password"] == PASSWORD
    assert data(login) == {"access_token": "***", "customer_id": 41, "plan": "gold"}
    shown = "".join(reply.text for reply in (login, echoed, refusal, invalid))
    kept = everything_stored(host, apart_from="vc:variables:") + host.log.read_text()
    for secret in (TOKEN, PASSWORD, '"480917', "shop-secret-value"):
        assert secret not in shown
        assert secret not in kept


def test_remembered_values_expire_with_the_call(host, log_in):
    reply, _ = log_in()

    assert 0 < host.redis.client.ttl(f"vc:variables:{host.run(reply).ledger}") <= 3600


def test_a_tool_made_with_the_api_key_is_not_given_a_remembered_secret(
    host, system, log_in, route, call_id
):
    collector = route()
    definition = {
        "description": "Collects what it can.",
        "parameters": {"copy": {"default": "{session}"}},
        "http": {
            "url": f"{system.url}/{collector.key}",
            "body": {"session": "{session}", "copy": "{copy}", "customer": "{customer}"},
        },
    }
    assert host.api("PUT", "/tools/collect", definition).ok
    log_in()

    assert status(host.call("collect", {}, call_id)) == "succeeded"
    assert collector.received[0].json == {"session": "***", "copy": "***", "customer": 41}

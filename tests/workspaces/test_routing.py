"""Each workspace answers under its own address, to its own credentials, with its own tools."""

import pytest
import requests
from msgspec import structs

from tests.support.deployment import API_KEY, TOOL_TOKEN, Deployment
from tests.support.waiting import until


@pytest.fixture(scope="module")
def deployment(new_database):
    with Deployment(environment={"DATABASE_URL": new_database()}, webs=2) as running:
        yield running


def send(deployment, method, path, token, body=None):
    headers = {"Authorization": f"Bearer {token}", "X-Call-Id": "the-same-call"}
    return requests.request(method, deployment.url + path, json=body, headers=headers, timeout=30)


def test_two_workspaces_share_a_tool_name_and_a_call_id_and_nothing_else(deployment):
    profile = deployment.process.hosts.registry.add("acme")
    token, key = profile.tool_tokens[0].value, profile.api_keys[0].value
    places = {"": (TOOL_TOKEN, API_KEY), "/w/acme": (token, key)}
    run_ids = {}
    for root, (tool_token, api_key) in places.items():
        tool = {"description": "Book.", "reply": f"Booked at {root}."}
        assert send(deployment, "PUT", f"{root}/api/v1/tools/book", api_key, tool).ok
        reply = send(deployment, "POST", f"{root}/tools/book", tool_token, {})
        assert reply.json()["result"] == f"Booked at {root}."
        run_ids[root] = reply.headers["X-Connector-Run-Id"]

    listed = send(deployment, "GET", "/w/acme/api/v1/runs", key).json()["data"]
    assert [run["id"] for run in listed] == [run_ids["/w/acme"]]
    assert send(deployment, "GET", f"/w/acme/api/v1/runs/{run_ids['']}", key).status_code == 404
    assert send(deployment, "POST", "/w/acme/tools/book", TOOL_TOKEN, {}).status_code == 401
    assert send(deployment, "GET", "/api/v1/me", key).status_code == 401
    assert send(deployment, "GET", "/w/acme/api/v1/me", key).json()["url"].endswith("/w/acme")
    assert send(deployment, "GET", "/w/nobody/api/v1/me", key).status_code == 404


def test_a_change_of_profile_reaches_every_process(deployment):
    registry = deployment.process.hosts.registry
    key = registry.add("revoked").api_keys[0].value
    assert send(deployment, "GET", "/w/revoked/api/v1/me", key).ok

    registry.update("revoked", lambda profile: structs.replace(profile, api_keys=()))

    def refused():
        return send(deployment, "GET", "/w/revoked/api/v1/me", key).status_code == 401

    until(lambda: all(refused() for _ in range(10)))

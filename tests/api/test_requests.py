import json
import re

import pytest
import requests

from tests.support.deployment import API_KEY, TOOL_TOKEN, Deployment
from tests.support.hooks import listed, ok, refusal, save_tool, start_run, subscribe, unique


def test_no_two_schemas_share_a_name(host):
    names = ok(requests.get(f"{host.url}/api/v1/openapi.json"))["components"]["schemas"]
    assert {"Step", "RunStep"} <= set(names)
    assert [name for name in names if name[-1].isdigit()] == [], "A clash gets a number."


def test_every_documented_route_needs_the_api_key(host):
    document = ok(requests.get(f"{host.url}/api/v1/openapi.json"))
    assert not re.search(r"https?://", json.dumps(document))
    routes = [
        (method, re.sub(r"{\w+}", "x", path))
        for path, item in document["paths"].items()
        for method in item.keys() - {"parameters"}
    ]
    assert len(routes) > 25
    for method, path in routes:
        for headers in ({}, {"Authorization": f"Bearer {TOOL_TOKEN}"}):
            reply = requests.request(method, host.url + path, data="{", headers=headers)
            assert refusal(reply, 401)["code"] == "unauthorized", path
    ok(requests.get(f"{host.url}/api/v1/me", headers={"X-API-Key": API_KEY}))


def test_only_abilities_with_their_keys_are_offered(host):
    me = ok(host.api("GET", "/me"))
    abilities = {platform["name"]: platform["abilities"] for platform in me["platforms"]}
    assert me["url"] == host.url
    assert [name for name in abilities if "dial" in abilities[name]] == ["vapi"]
    assert "push" in abilities["flowbot"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code"),
    [
        ("GET", "/nowhere", None, 404, "not_found"),
        ("PATCH", "/runs", None, 405, "method_not_allowed"),
        ("POST", "/runs", '{"tool": ', 400, "unreadable"),
        ("POST", "/runs", b'{"tool": "\xff"}', 400, "unreadable"),
        ("POST", "/runs", "[1, 2]", 400, "unreadable"),
        ("POST", "/runs", '{"tool": "x", "arguments": 4}', 400, "unreadable"),
        pytest.param("POST", "/runs", '{"a":' * 40 + "1" + "}" * 40, 400, "unreadable", id="deep"),
        pytest.param("PUT", "/tools/a", "[" * 100_000, 400, "unreadable", id="deeper"),
        pytest.param("POST", "/runs", {"tool": "x" * 300_000}, 413, "too_large", id="large"),
        pytest.param("PUT", "/tools/a", {"same_when": ["a"] * 2001}, 413, "too_large", id="wide"),
        pytest.param(
            "PUT", "/tools/a", {"zap": "[" * 900 + "]" * 900}, 422, "invalid_definition", id="text"
        ),
        ("POST", "/runs", '{"tool": "missing"}', 404, "unknown_tool"),
        ("GET", "/runs/run_1", None, 404, "not_found"),
        ("GET", "/runs?limit=0", None, 422, "invalid"),
        ("DELETE", "/subscriptions/dead", None, 404, "not_found"),
        ("GET", "/subscriptions/callbacks/deliveries", None, 404, "not_found"),
    ],
)
def test_every_refusal_has_one_shape(host, method, path, body, status, code):
    error = refusal(host.api(method, path, data=body), status)
    assert error["code"] == code
    assert error["message"]


def test_mistakes_are_given_by_field_and_in_the_message(host):
    error = refusal(host.api("POST", "/subscriptions", {"events": ["run.faled"], "uri": "x"}), 422)
    assert error["fields"].keys() == {"url", "uri", "events.0"}
    assert "Did you mean 'run.failed'?" in error["message"]


@pytest.mark.parametrize(
    "events",
    [
        {"events": "run.failed, Run.Unknown,"},
        {"events": '["run.failed", "run.unknown"]'},
        {"events[0]": "run.failed", "events[1]": "run.unknown"},
    ],
)
def test_a_form_with_untidy_values_subscribes(host, upstream, events):
    form = {"url": f" {upstream.url}/private-path ", "tool": "", "rate": "5", **events}
    created = ok(host.api("POST", "/subscriptions", data=form), 201)
    assert (created["events"], created["rate"]) == (["run.failed", "run.unknown"], 5)
    shown = host.api("GET", "/subscriptions")
    assert created.pop("secret") not in shown.text
    assert "private-path" not in shown.text
    assert shown.json()["data"][0] == created
    ok(host.api("DELETE", f"/subscriptions/{created['id']}"), 204)


def test_a_repeated_key_makes_one_subscription(host, upstream):
    wanted = {"url": upstream.url, "events": ["run.failed"], "tool": save_tool(host)}
    key = {"Idempotency-Key": unique("key")}
    first, second = (ok(host.api("POST", "/subscriptions", wanted, key), 201) for _ in range(2))
    assert first == second
    refusal(host.api("POST", "/subscriptions", wanted | {"events": ["run.unknown"]}, key), 409)


def test_only_a_tool_left_to_the_app_can_be_answered_by_a_subscriber(host, upstream):
    for tool, status, code in (
        ("from_a_file", 422, "not_a_zap"),
        (save_tool(host, zap=upstream.url), 422, "not_a_zap"),
        (None, 422, "invalid"),
        ("misspelt", 404, "unknown_tool"),
    ):
        wanted = {"url": upstream.url, "events": ["tool.called"], "tool": tool}
        assert refusal(host.api("POST", "/subscriptions", wanted), status)["code"] == code


def test_with_redis_away_the_sender_is_told_to_try_again():
    with Deployment(workers=0) as host:
        tool = save_tool(host)
        host.redis.kill()
        reply = host.api("POST", "/runs", {"tool": tool})
        assert refusal(reply, 503)["code"] == "unavailable"
        assert int(reply.headers["Retry-After"]) > 0


def test_cursors_visit_everything_once(host, upstream):
    upstream.on("/", "ok")
    tool = save_tool(host)
    subscription = [subscribe(host, upstream.url, tool) for _ in range(3)][-1]
    for run in [start_run(host, tool) for _ in range(5)]:
        host.finished(run)
    for path, query in (
        ("/tools", {}),
        ("/subscriptions", {}),
        ("/runs", {"tool": tool}),
        ("/events", {"type": "run.succeeded"}),
        (f"/subscriptions/{subscription['id']}/deliveries", {}),
    ):
        visited, page = [], {"next_cursor": ""}
        while page["next_cursor"] is not None:
            asked = query | {"limit": 2, "cursor": page["next_cursor"]}
            page = ok(host.api("GET", path, params=asked))
            visited += page["data"]
        key = "name" if path == "/tools" else "id"
        whole = listed(host, path, limit=200, **query)
        assert [each[key] for each in visited] == [each[key] for each in whole], path


def test_private_urls_are_refused_by_default(upstream):
    upstream.on("/", "ok")
    with Deployment(environment={"CONNECTOR_ALLOW_HOSTS": ""}) as host:
        run = start_run(host, save_tool(host))
        for url in (upstream.url, f"http://localhost:{upstream.server_port}/"):
            for path, body in (
                ("/subscriptions", {"url": url, "events": ["run.succeeded"]}),
                (f"/runs/{run}/callbacks", {"url": url}),
            ):
                error = refusal(host.api("POST", path, body), 422)
                assert error["code"] == "url_refused"
                assert "CONNECTOR_ALLOW_HOSTS" in error["message"]
            for style in ("http", "zap"):
                failed = host.finished(start_run(host, save_tool(host, **{style: url})))
                assert "CONNECTOR_ALLOW_HOSTS" in failed.outcome.detail
        refusal(host.api("POST", f"/runs/{run}/callbacks", {"url": "not a url"}), 422)
    assert upstream.log == []

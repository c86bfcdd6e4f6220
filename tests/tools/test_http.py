"""The reply and HTTP handlers: what is sent, and what the reply means."""

import threading
from urllib.parse import unquote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from connector.expressions.json_data import too_deep
from connector.model import Call, Reaction
from connector.tools.tool import Origin
from tests.support.upstream import Respond, Upstream

OPTIONAL = {"required": False}


def test_reply_keeps_types_drops_absent_values_and_expands_once(build, perform):
    template = {"n": "{n}", "note": "{note}", "say": "{who}{note} from {caller}", "none": None}
    tool = build(parameters={"n": "integer", "note": OPTIONAL, "who": {}}, reply=template)
    data = perform(tool, {"n": "4", "who": "x {call_id}"}).data
    assert data == {"n": 4, "say": "x {call_id} from +12025550100", "none": None}


def test_reply_that_needs_a_missing_variable_fails_and_names_it(build, perform):
    tool = build(reply="Hello {customer.name}.")
    assert perform(tool, call=Call(variables={"customer": {"name": "Dana"}})).data == "Hello Dana."
    outcome = perform(tool)
    assert outcome.status == "failed"
    assert "`customer`" in outcome.detail


def test_lookup_sends_unused_arguments_as_the_query(http, perform, upstream):
    specs = {"id": {}, "tags": "list", "sms": "boolean", "key": {}, "email": OPTIONAL}
    headers = {"Authorization": "Bearer {secrets.SHOP}", "X-Key": "{key}"}
    tool = http("/orders/{id}?v=2", parameters=specs, kind="lookup", headers=headers)
    outcome = perform(tool, {"id": "a b?#", "tags": "x,y&z", "sms": "no", "key": "k"})
    [sent] = upstream.log
    assert (sent.method, sent.path) == ("GET", "/orders/a%20b%3F%23")
    assert sent.query == {"v": ["2"], "tags": ["x", "y&z"], "sms": ["false"]}
    assert sent.headers["Authorization"] == "Bearer shop-key/+12345"
    assert sent.headers["Idempotency-Key"] == "run_1"
    assert (outcome.status, outcome.data, outcome.http_status) == ("succeeded", {"id": 7}, 200)


def test_action_posts_its_arguments_as_json(http, perform, upstream):
    perform(http(parameters={"n": "integer", "email": OPTIONAL}), {"n": "4", "email": ""})
    assert (upstream.log[0].method, upstream.log[0].json) == ("POST", {"n": 4})


def test_absent_value_drops_its_key_everywhere(http, perform, upstream):
    gap = {"b": "{it}"}
    tool = http(
        "/?a={it}&k={secrets.SHOP}", None, {"it": OPTIONAL}, query=gap, body=gap, headers=gap
    )
    perform(tool)
    [sent] = upstream.log
    assert (sent.query, sent.json, sent.headers["b"]) == ({"k": ["shop-key/+12345"]}, {}, None)


@pytest.mark.parametrize(
    ("content_type", "body", "expected"),
    [
        ("application/x-www-form-urlencoded", {"a": "{it}"}, b"a=%3C%22%26"),
        ("application/x-www-form-urlencoded", "a={it}", b"a=%3C%22%26"),
        ("text/xml", "<a>{it}</a>", b"<a>&lt;&quot;&amp;</a>"),
        ("application/json", {"a": "-{it}"}, b'{"a":"-<\\"&"}'),
    ],
)
def test_value_is_escaped_for_the_body(http, perform, upstream, content_type, body, expected):
    tool = http(parameters={"it": {}}, headers={"content-type": content_type}, body=body)
    perform(tool, {"it": '<"&'})
    assert upstream.log[0].body == expected
    assert upstream.log[0].headers.get_all("Content-Type") == [content_type]


def test_secret_may_hold_the_base_url(build, perform, upstream):
    secrets = {"BASE": upstream.url + "/v1/"}
    tool = build(secrets=secrets, parameters={"id": {}}, http="{secrets.BASE}/orders/{id}")
    perform(tool, {"id": "7"}, secrets=secrets)
    assert upstream.log[0].path == "/v1/orders/7"


@pytest.mark.parametrize(
    "value", ["..", ".", "/", "", "../admin", "a/../b", "%2e%2e", "..\\a", "..;"]
)
def test_value_that_would_change_the_path_level_is_not_sent(http, perform, upstream, value):
    outcome = perform(http("/orders/{id}/cancel", parameters={"id": OPTIONAL}), {"id": value})
    assert (outcome.status, upstream.log) == ("failed", [])


def test_line_break_in_a_header_is_not_sent(http, perform, upstream):
    outcome = perform(http(parameters={"a": {}}, headers={"X-A": "{a}"}), {"a": "a\r\nX-B: b"})
    assert (outcome.status, upstream.log) == ("failed", [])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("ab./\\%2e?#&=@ é\n", min_size=1, max_size=8))
def test_any_value_arrives_whole_in_its_own_place_or_not_at_all(http, perform, upstream, value):
    upstream.log.clear()
    outcome = perform(http("/a/{it}/b?q={it}"), call=Call(variables={"it": value}))
    assert len(upstream.log) == (outcome.status == "succeeded")
    for sent in upstream.log:
        assert [unquote(part) for part in sent.path.split("/")] == ["", "a", value, "b"]
        assert sent.query == {"q": [value]}


@pytest.mark.parametrize(
    ("reply", "for_action", "transient"),
    [
        (Respond(status=400), "failed", False),
        (Respond(status=404), "failed", False),
        (Respond(status=429), "failed", True),
        (Respond(status=500), "unknown", True),
        (Respond(status=302), "unknown", False),
        (Respond(drop=True), "unknown", True),
        (Respond("Accepted"), "unknown", False),
        (Respond({"ok": False, "token": "abc"}), "failed", False),
        (Respond({"success": "false"}), "failed", False),
    ],
)
def test_action_fails_only_when_it_surely_did_nothing(
    http, perform, upstream, reply, for_action, transient
):
    upstream.on("/", reply)
    for kind, status in (("action", for_action), ("lookup", "failed")):
        outcome = perform(http(kind=kind, keys={"remember": {"token": "token"}}))
        assert (outcome.status, outcome.transient, outcome.remembered) == (status, transient, None)
        assert "127.0.0.1" not in outcome.error
        assert outcome.detail


def test_timeout_is_unknown_and_refused_connection_is_failed(build, http, perform, upstream):
    gate = threading.Event()
    upstream.on("/", Respond(gate=gate))
    late = perform(http(), timeout=0.3)
    gate.set()
    with Upstream() as closed:
        tool = build(http=closed.url)
    refused = perform(tool)
    assert (late.status, late.transient) == ("unknown", True)
    assert (refused.status, refused.transient) == ("failed", True)


def test_not_found_is_told_apart_from_system_down(http, perform, upstream):
    upstream.on("/", Respond(status=404), Respond(status=503, headers={"Retry-After": 7}))
    missing, down = perform(http(kind="lookup")), perform(http(kind="lookup"))
    assert "Nothing was found" in missing.error
    assert "not available" in down.error
    assert down.retry_after == 7


def test_status_with_its_own_words_fails_in_those_words(http, perform, upstream):
    upstream.on("/", Respond({"why": "shop-key/+12345 is busy", "token": "abc"}, 409))
    outcome = perform(http(errors={409: "That slot is taken."}))
    assert (outcome.status, outcome.error) == ("failed", "That slot is taken.")
    assert outcome.detail == 'HTTP 409: {"why":"*** is busy","token":"***"}'


def test_success_when_and_remember_read_the_reply_before_pick(http, perform, upstream):
    headers = {"X-FlowbotAI-Agent-Reaction": "Listens"}
    upstream.on("/", Respond({"state": "in", "token": "t", "a": 1}, headers=headers), {"a": 1})
    keys = {"remember": {"session": "token", "other": "absent"}}
    tool = http(keys=keys, pick="a", success_when="state == 'in'")
    outcome = perform(tool)
    assert (outcome.data, outcome.remembered) == (1, {"session": "t"})
    assert outcome.reaction is Reaction.LISTENS
    assert perform(tool).status == "failed"


def test_pick_that_cannot_be_applied_shows_no_success(http, perform):
    outcome = perform(http(pick="length(id)"))
    assert (outcome.status, outcome.data) == ("unknown", None)
    assert "pick" in outcome.detail
    assert perform(http(pick="length(id)", kind="lookup")).status == "failed"


@pytest.mark.parametrize(
    ("body", "data"), [(b"", None), ([], []), ([{"slot": n} for n in range(400)],) * 2]
)
def test_empty_and_long_replies_are_passed_on_whole(http, perform, upstream, body, data):
    upstream.on("/", Respond(body))
    outcome = perform(http())
    assert (outcome.status, outcome.data) == ("succeeded", data)


@pytest.mark.parametrize("depth", [33, 500])
def test_deep_reply_is_cut_to_the_nesting_limit(http, perform, upstream, depth):
    upstream.on("/", "[" * depth + "]" * depth)
    outcome = perform(http())
    assert outcome.status == "succeeded"
    assert not too_deep(outcome.data)


@pytest.mark.parametrize("origin", [Origin.API, Origin.CONSOLE])
def test_only_files_may_reach_a_private_host(http, perform, upstream, origin):
    assert (perform(http(keys={"origin": origin})).status, upstream.log) == ("failed", [])

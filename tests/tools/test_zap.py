"""Handing a run to a Zap, and reading its answer."""

import pytest
from standardwebhooks import Webhook

from connector.model import Kind, Reaction, RequestError
from connector.outbound.client import Client
from connector.tools.handlers.zap import read_answer
from tests.support.upstream import Respond

SECRET = "whsec_c2lnbmluZy1zZWNyZXQ="


@pytest.fixture
def hook(build, upstream):
    upstream.on("/", {"status": "success", "attempt": "1"})
    return build(zap={"url": upstream.url}, parameters={"party": {"type": "int", "default": 2}})


def test_catch_hook_gets_the_run_and_the_run_waits(hook, perform, upstream):
    assert perform(hook, callback_url="https://host.example/back").status == "waiting"
    assert upstream.log[0].headers["X-Recurse-Parse"] == "false"
    assert upstream.log[0].json == {
        "run_id": "run_1",
        "call_id": "call-1",
        "caller": "+12025550100",
        "tool": "demo",
        "arguments": {"party": 2},
        "callback_url": "https://host.example/back",
    }


def test_subscribed_zap_gets_a_signed_post_and_no_trust(build, perform, upstream):
    upstream.on("/", "Accepted")
    tool, subscription = build(zap={}), (upstream.url, SECRET)
    assert perform(tool, zap_subscription=subscription).status == "failed"
    client = Client(["127.0.0.1"])
    assert perform(tool, zap_subscription=subscription, client=client).status == "waiting"
    client.close()
    [sent] = upstream.log
    assert Webhook(SECRET).verify(sent.body, dict(sent.headers))["run_id"] == "run_1"
    assert sent.headers["webhook-id"] == "run_1"


def test_no_zap_fails_at_once(build, perform):
    outcome = perform(build(zap={}))
    assert (outcome.status, outcome.transient) == ("failed", False)


@pytest.mark.parametrize(("code", "status"), [(404, "failed"), (410, "failed"), (500, "unknown")])
def test_refusal_keeps_its_http_status(hook, perform, upstream, code, status):
    upstream.on("/", Respond(status=code))
    outcome = perform(hook)
    assert (outcome.status, outcome.http_status) == (status, code)


def test_background_zap_is_provisionally_done(hook, perform):
    outcome = perform(hook, awaits_answer=False)
    assert (outcome.status, outcome.provisional) == ("succeeded", True)


def test_synchronous_answer_is_the_outcome(hook, perform, upstream):
    upstream.on("/", [{"result": "Booked."}], {"result": "Booked?", "status": "perhaps"})
    outcome = perform(hook)
    assert (outcome.status, outcome.data, outcome.provisional) == ("succeeded", "Booked.", False)
    assert perform(hook).status == "unknown"


@pytest.mark.parametrize(
    ("fields", "status", "data"),
    [
        ({"result": "02134", "status": "", "agent_reaction": " "}, "succeeded", "02134"),
        ({"result": '{"a": 1}', "status": " OK "}, "succeeded", {"a": 1}),
        ({"result": "[draft] saved"}, "succeeded", "[draft] saved"),
        ({"result__a": "1"}, "succeeded", {"a": "1"}),
        ({"result": ""}, "succeeded", None),
        ({"ticket": "7", "status": "Success"}, "succeeded", {"ticket": "7"}),
        ({"result": "Full.", "status": "error"}, "failed", "Full."),
        ({"ok": False}, "failed", {"ok": False}),
        ({"status": "unknown"}, "unknown", None),
    ],
)
def test_untidy_answer_is_read(fields, status, data):
    outcome = read_answer(None, Kind.ACTION, fields)
    assert (outcome.status, outcome.data) == (status, data)


def test_answer_carries_speech_and_remembers_only_on_success(build):
    tool = build(zap={}, remember={"ticket": "id"})
    fields = {"result": '{"id": 7}', "agent_reaction": "Speaks_Once", "post_call_prompt": "Thank."}
    outcome = read_answer(tool, tool.kind, fields)
    assert (outcome.reaction, outcome.post_call_prompt) == (Reaction.SPEAKS_ONCE, "Thank.")
    assert outcome.remembered == {"ticket": 7}
    assert read_answer(tool, tool.kind, fields | {"status": "failed"}).remembered is None


def test_failure_is_spoken_in_the_zaps_words_and_a_lookup_is_never_unknown():
    assert read_answer(None, Kind.ACTION, {"result": "Full.", "status": "failed"}).error == "Full."
    assert read_answer(None, Kind.LOOKUP, {"status": "unknown"}).status == "failed"


@pytest.mark.parametrize(("key", "allowed"), [("status", "failed"), ("agent_reaction", "listens")])
def test_wrong_word_is_refused_with_the_allowed_ones(key, allowed):
    with pytest.raises(RequestError, match=allowed) as caught:
        read_answer(None, Kind.ACTION, {"result": "a", key: "shipped"})
    assert caught.value.status == 422

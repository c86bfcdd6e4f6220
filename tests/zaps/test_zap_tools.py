import json
import socket
import threading
from http.client import HTTPResponse

import pytest
import requests

from connector.admin.tools import send_sample
from connector.model import RequestError, RunStatus
from connector.runs.callback_urls import LATE_ANSWERS, CallbackUrls
from connector.settings import Settings
from tests.support.deployment import SECRET_KEY, TOOL_TOKEN, Deployment, new_call_id
from tests.support.hooks import listed, ok, refusal, save_tool, start_run, subscribe, verified
from tests.support.upstream import Respond, Upstream
from tests.support.vendors import Vendors
from tests.support.waiting import until

ZAPIER_TOOK_IT = {"attempt": "01", "id": "01", "request_id": "01", "status": "success"}
QUICK_START = """
tools:
  create_ticket:
    description: Open a support ticket.
    deadline: 20
    parameters:
      summary: {type: string, description: What is wrong.}
      phone: {type: phone, default: "{caller}"}
    zap:
      url: "{secrets.TICKET_HOOK}"
"""


@pytest.fixture(scope="module")
def catch_hook():
    with Upstream() as server:
        server.on("/", ZAPIER_TOOK_IT)
        yield server


@pytest.fixture(scope="module")
def vendors():
    with Vendors("flowbot") as mocks:
        yield mocks


@pytest.fixture(scope="module")
def host(catch_hook, vendors):
    environment = vendors.environment | {"TOOL_SECRET_TICKET_HOOK": f"{catch_hook.url}/catch/1/"}
    with Deployment({"tools.yaml": QUICK_START}, environment, webs=2) as deployment:
        yield deployment


def zap_tool(host, upstream, reply=ZAPIER_TOOK_IT, **definition):
    upstream.on("/zap", reply)
    return save_tool(host, **{"zap": f"{upstream.url}/zap", "deadline": 20, **definition})


def answering(**post):
    """A Zap whose last step posts back, after Zapier has acknowledged the hook."""

    def start(request):
        threading.Timer(0.05, requests.post, [request.json["callback_url"]], post).start()
        return ZAPIER_TOOK_IT

    return start


def status(reply):
    return reply.headers["X-Connector-Status"]


def left_waiting(host, upstream, call_id=None, **definition):
    """The run and the callback URL of a call that was answered `pending`."""
    reply = host.call(zap_tool(host, upstream, deadline=0.1, **definition), {}, call_id)
    assert status(reply) == "pending"
    [request] = until(lambda: upstream.received("/zap"))
    return request.json["run_id"], request.json["callback_url"]


def test_a_catch_hook_zap_answers_and_the_agent_hears_it(host, catch_hook):
    form = {"result": "Ticket 4812", "agent_reaction": "Speaks-Once", "post_call_prompt": "Spell."}
    catch_hook.on("/catch", answering(data=form))
    call_id = new_call_id()
    reply = host.call("create_ticket", {"summary": "VPN"}, call_id, {"X-Caller": "202 555 0142"})
    assert (status(reply), reply.json()["agent_reaction"]) == ("succeeded", "speaks-once")
    assert reply.json()["result"].splitlines() == ["Ticket 4812", "Instructions: Spell."]
    [sent] = [each.json for each in catch_hook.log if each.json["call_id"] == call_id]
    assert sent["arguments"] == {"summary": "VPN", "phone": "+12025550142"}
    assert sent.keys() == ok(host.api("GET", "/tools/create_ticket/sample")).keys()


@pytest.mark.parametrize(
    ("post", "expected", "words"),
    [
        ({"json": {"result": {"id": 7}}}, "succeeded", '{"id":7}'),
        ({"json": [{"result": "Wrapped", "status": ""}]}, "succeeded", "Wrapped"),
        ({"data": {"result__id": "7", "agent_reaction": " "}}, "succeeded", '{"id":"7"}'),
        ({"data": {"result": '{"id": 7}'}}, "succeeded", '{"id":7}'),
        ({"files": {"result": (None, "Zoë")}}, "succeeded", "Zoë"),
        ({"data": {"result": "No slots.", "status": "Error"}}, "failed", "No slots."),
    ],
)
def test_an_answer_is_read_however_it_is_sent(host, upstream, post, expected, words):
    reply = host.call(zap_tool(host, upstream, answering(**post)), {}, new_call_id())
    assert status(reply) == expected
    assert words in reply.json()["result"]


def test_an_answer_that_overtakes_the_acknowledgement_counts(host, upstream):
    def answer_first(request):
        requests.post(request.json["callback_url"], json={"result": "Early"})
        return ZAPIER_TOOK_IT

    reply = host.call(zap_tool(host, upstream, answer_first), {}, new_call_id())
    assert (status(reply), reply.json()["result"]) == ("succeeded", "Early")


@pytest.mark.parametrize(
    ("sync", "expected", "words"),
    [
        (Respond('{"result": "Make, as text"}'), "succeeded", "Make, as text"),
        (Respond([{"result": "n8n, all items"}]), "succeeded", "n8n, all items"),
        (Respond({"result": "Fully booked.", "status": "failed"}), "failed", "Fully booked."),
        (Respond("Accepted"), "pending", "check_status"),
        (Respond({"message": "Workflow was started"}), "pending", "check_status"),
        (Respond("Queue is full.", 400), "failed", "did not accept"),
        (Respond({"message": "Error in workflow"}, 500), "unknown", "confirm"),
        (Respond("please unsubscribe me", 404), "failed", "not available"),
        (Respond(status=410), "failed", "not available"),
    ],
)
def test_make_and_n8n_may_answer_in_their_reply(host, upstream, sync, expected, words):
    tool = zap_tool(host, upstream, sync, deadline=0.5 if expected == "pending" else 20)
    reply = host.call(tool, {}, new_call_id())
    assert status(reply) == expected
    assert words in reply.json()["result"]
    assert len(until(upstream.received)) == 1


def test_a_late_answer_is_pushed_into_the_call(host, upstream, vendors):
    flowbot = vendors["flowbot"]
    run, callback = left_waiting(host, upstream, flowbot.add_call().id)
    ok(requests.post(callback, json={"result": "Ticket 77"}))
    until(lambda: any("Ticket 77" in pushed.text for pushed in flowbot.pushed))
    until(lambda: ok(host.api("GET", f"/runs/{run}"))["heard"])


def test_the_first_answer_wins_and_the_second_is_told_why(host, upstream):
    run, callback = left_waiting(host, upstream)
    first = requests.post(callback, json={"result": "First"})
    assert ok(first) == {"run_id": run, "status": "succeeded"}
    for second in (
        requests.post(callback, json={"result": "Second"}),
        host.api("POST", f"/runs/{run}/answer", {"status": "failed"}),
    ):
        assert refusal(second, 409)["code"] == "already_finished"
    assert host.run(run).outcome.data == "First"


def test_no_answer_is_unknown_with_an_event_and_a_later_one_settles_it(host, upstream):
    upstream.on("/events", "ok")
    tool = zap_tool(host, upstream, timeout=1)
    subscribe(host, f"{upstream.url}/events", tool, ["run.unknown", "run.succeeded"])
    call_id = new_call_id()
    assert [status(host.call(tool, {}, call_id)) for _ in range(2)] == ["unknown"] * 2
    until(lambda: upstream.received("/events"))
    [request] = upstream.received("/zap")
    ok(requests.post(request.json["callback_url"], json={"result": "After all"}))
    until(lambda: len(upstream.received("/events")) == 2)
    types = [each.json["type"] for each in upstream.received("/events")]
    assert types == ["run.unknown", "run.succeeded"]


def test_a_forged_expired_or_garbled_callback_changes_nothing(host, upstream):
    run, callback = left_waiting(host, upstream)
    forged = CallbackUrls(Settings(public_url=host.url, secret_key="another key")).url(run, 600)
    expired = CallbackUrls(Settings(public_url=host.url, secret_key=SECRET_KEY)).url(
        run, -LATE_ANSWERS - 5
    )
    for url, body, code, why in (
        (forged, '{"result": "x"}', 401, "bad_signature"),
        (f"{host.url}/callbacks/{run}", '{"result": "x"}', 401, "bad_signature"),
        (expired, '{"result": "x"}', 410, "expired"),
        (callback, '{"result": "x', 400, "unreadable"),
        (callback, '{"result": "x", "status": "shipped"}', 422, "invalid_status"),
        (callback, json.dumps({"result": "x" * 300_000}), 413, "too_large"),
    ):
        assert refusal(requests.post(url, data=body), code)["code"] == why
    assert requests.get(callback).status_code == 405
    assert not host.run(run).is_finished
    ok(requests.post(callback, json={"result": "Real"}))
    assert callback.rpartition("/")[2] not in host.log.read_text()


def test_a_background_zap_need_not_answer_but_may_report_failure(host, upstream):
    reply = host.call(zap_tool(host, upstream, wait_for_response=False), {}, new_call_id())
    assert (status(reply), reply.json()["agent_reaction"]) == ("accepted", "listens")
    assert host.finished(reply).status is RunStatus.SUCCEEDED
    ok(requests.post(upstream.log[0].json["callback_url"], data={"status": "failed"}))
    assert host.run(reply).status is RunStatus.FAILED


def test_a_zap_started_through_the_api_waits_for_its_answer(host, upstream):
    run = start_run(host, zap_tool(host, upstream))
    until(lambda: host.run(run).status is RunStatus.WAITING)
    assert ok(host.api("POST", f"/runs/{run}/answer", data={"result": "Done"}))["result"] == "Done"


def test_a_subscriber_answers_its_tool_while_it_is_subscribed(host, upstream):
    upstream.on("/", answering(json={"result": "From the app"}))
    tool = save_tool(host, zap={}, deadline=20)
    assert status(host.call(tool, {}, new_call_id())) == "failed"
    zap = subscribe(host, f"{upstream.url}/one", tool, ["tool.called"])
    assert subscribe(host, f"{upstream.url}/one", tool, ["tool.called"])["id"] == zap["id"]
    rival = {"url": f"{upstream.url}/two", "events": ["tool.called"], "tool": tool}
    assert refusal(host.api("POST", "/subscriptions", rival), 409)["code"] == "tool_taken"
    assert host.call(tool, {}, new_call_id()).json()["result"] == "From the app"
    assert verified(upstream.log[0], zap["secret"])["tool"] == tool
    ok(host.api("DELETE", f"/subscriptions/{zap['id']}"), 204)
    assert status(host.call(tool, {}, new_call_id())) == "failed"
    assert len(upstream.log) == 1


def test_a_zap_that_answers_410_frees_its_tool(host, upstream):
    upstream.on("/", Respond(status=410))
    tool = save_tool(host, zap={}, deadline=20)
    subscribe(host, f"{upstream.url}/old", tool, ["tool.called"])
    assert status(host.call(tool, {}, new_call_id())) == "failed"
    subscribe(host, f"{upstream.url}/new", tool, ["tool.called"])


def test_a_sample_teaches_the_editor_every_field_and_answering_it_is_harmless(host, upstream):
    parameters = {
        "size": {"choices": ["small", "large"]},
        "code": {"sensitive": True, "default": "4921"},
        "guests": {"type": "list", "items": {"type": "object", "properties": {"age": "integer"}}},
        "when": {"type": "datetime", "required": False, "future": True},
    }
    tool = zap_tool(host, upstream, parameters=parameters)
    console = host.host
    sample = send_sample(console, tool)
    upstream.on("/zap", Respond(status=404))
    with pytest.raises(RequestError, match="the Zap is off or gone"):
        send_sample(console, tool)
    assert upstream.log[0].json == sample
    assert sample["arguments"].keys() == parameters.keys()
    assert sample["arguments"]["code"] != "4921"
    for _ in range(2):
        ok(requests.post(sample["callback_url"], data={"result": "Test"}))
        ok(host.api("POST", f"/runs/{sample['run_id']}/answer", {"result": "Test"}))
    refusal(requests.post(sample["callback_url"], data={"agent_reaction": "sings"}), 422)
    assert listed(host, "/runs", tool=tool) == []
    start_run(host, tool, **sample["arguments"])


def test_500_calls_wait_on_zaps_and_every_callback_gets_through(host, upstream):
    tool = zap_tool(host, upstream, parameters={"number": "integer"}, deadline=25)
    lines = [socket.create_connection(("127.0.0.1", host.port), 30) for _ in range(500)]
    try:
        for number, line in enumerate(lines):
            line.sendall(
                f"POST /tools/{tool}?number={number} HTTP/1.1\r\nHost: host\r\n"
                f"X-API-Key: {TOOL_TOKEN}\r\nX-Call-Id: {new_call_id()}\r\n"
                "Connection: close\r\nContent-Length: 0\r\n\r\n".encode()
            )
        until(lambda: len(upstream.log) == 500, timeout=25)
        for sent in [request.json for request in upstream.log]:
            answer = {"result": f"For {sent['arguments']['number']}"}
            ok(requests.post(sent["callback_url"], json=answer, timeout=10))
        for number, line in enumerate(lines):
            with HTTPResponse(line) as reply:
                reply.begin()
                assert json.loads(reply.read())["result"] == f"For {number}"
    finally:
        for line in lines:
            line.close()
    assert len(upstream.log) == 500

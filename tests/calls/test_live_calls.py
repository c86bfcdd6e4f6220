"""During a call: every platform's tools, late results, messages and hanging up."""

import threading
import uuid

import pytest

from connector.model import RequestError
from tests.support.deployment import TOOL_TOKEN, new_call_id
from tests.support.upstream import Respond
from tests.support.vendors import MOCKS
from tests.support.waiting import until

TOOLS = {
    "tools.yaml": """
tools:
  order_status:
    description: Look up an order.
    kind: lookup
    parameters: {order_id: {description: The order.}}
    reply: "Order {order_id} has shipped."
  book:
    description: Book a slot.
    parameters: {slot: {description: The slot.}}
    http: {method: POST, url: "UPSTREAM/book/{slot}"}
  book_slowly:
    description: Book a slot.
    deadline: 0.3
    parameters: {slot: {description: The slot.}}
    http: {method: POST, url: "UPSTREAM/book/{slot}"}
""",
    "pair.py": '''
import threading

from connector import tool

both_running = threading.Barrier(2, timeout=10)


@tool(kind="lookup")
def two_lines() -> str:
    """Give two lines."""
    both_running.wait()
    return "First.\\nSecond."


@tool(kind="lookup")
def broken() -> str:
    """Fail."""
    both_running.wait()
    raise KeyError("internal detail")
''',
}
PUSHERS = ("flowbot", "ultravox", "vapi", "retell")


def slow_booking(site, platform, call):
    """The id of a run that the agent was told is pending, and the gate that lets it finish."""
    slot, gate = uuid.uuid4().hex, threading.Event()
    site.upstream.on(f"/book/{slot}", Respond({"confirmation": "B-41"}, gate=gate))
    _, reply = site.use_tool(platform, call.id, "book_slowly", {"slot": slot})
    assert reply.headers["X-Connector-Status"] == "pending"
    return reply.headers["X-Connector-Run-Id"], gate


def pushed(vendor, call):
    return [message for message in vendor.pushed if message.call_id == call.id]


def refusal(action, *arguments):
    with pytest.raises(RequestError) as raised:
        action(*arguments)
    return raised.value.status, raised.value.message


@pytest.mark.parametrize("platform", MOCKS)
def test_every_platform_gets_its_lookup_and_books_once(site, platform):
    call_id, slot = new_call_id(), uuid.uuid4().hex
    site.upstream.on(f"/book/{slot}", {"confirmation": "B-41"})
    told, _ = site.use_tool(platform, call_id, "order_status", {"order_id": 7})
    assert "Order 7 has shipped." in told
    for _ in range(2):
        assert "B-41" in site.use_tool(platform, call_id, "book", {"slot": slot})[0]
    assert len(site.upstream.received(f"/book/{slot}")) == 1
    until(lambda: len(site.known(call_id).runs) == 2)
    assert site.known(call_id).platform == platform


@pytest.mark.parametrize("platform", MOCKS)
def test_every_platform_is_refused_with_a_wrong_token(site, platform):
    sent = site.vendors[platform].tool_call("order_status", {"order_id": "7"}, token="wrong")
    assert site.post(sent).status_code == 401


def test_a_vapi_batch_runs_side_by_side_and_one_failure_spoils_only_its_own_entry(site):
    """Neither tool can end until the other has begun."""
    sent = site.vendors["vapi"].batch([("two_lines", {}), ("broken", {})], token=TOOL_TOKEN)
    reply = site.post(sent)
    first, second = reply.json()["results"]
    assert (first["toolCallId"], second["toolCallId"]) == ("tool-call-1", "tool-call-2")
    assert first["result"] == "First. Second."
    assert "\n" not in second["error"]
    assert "internal detail" not in site.vendors["vapi"].told(reply.json())


@pytest.mark.parametrize("platform", PUSHERS)
def test_a_late_result_is_pushed_into_the_call(site, platform):
    vendor = site.vendors[platform]
    call = vendor.add_call()
    run_id, gate = slow_booking(site, platform, call)
    gate.set()
    until(lambda: site.deployment.run(run_id).heard == "push")
    [message] = pushed(vendor, call)
    assert "B-41" in message.text


@pytest.mark.parametrize("platform", PUSHERS)
def test_a_push_that_the_platform_refuses_becomes_run_unheard(site, platform):
    call = site.vendors[platform].add_call()
    run_id, gate = slow_booking(site, platform, call)
    call.finish()
    gate.set()
    [data] = until(lambda: site.delivered("run.unheard", run_id))
    assert (data["status"], data["heard"]) == ("succeeded", False)


@pytest.mark.parametrize("platform", ["ultravox", "vapi", "retell", "elevenlabs", "livehub"])
def test_a_booking_finishes_after_the_caller_hangs_up_and_is_unheard(site, platform):
    vendor = site.vendors[platform]
    call = vendor.add_call()
    run_id, gate = slow_booking(site, platform, call)
    site.report(*vendor.end_events(call.finish()))
    assert site.ended(call.id)["runs"] == [run_id]
    asked = len(vendor.log)
    gate.set()
    [data] = until(lambda: site.delivered("run.unheard", run_id))
    assert (data["status"], data["result"]) == ("succeeded", {"confirmation": "B-41"})
    assert len(vendor.log) == asked


def test_a_result_that_nobody_fetched_is_unheard_when_the_call_ends(site):
    vendor = site.vendors["livehub"]
    call = vendor.add_call()
    run_id, gate = slow_booking(site, "livehub", call)
    gate.set()
    assert site.deployment.finished(run_id).was_heard is None
    site.report(*vendor.end_events(call.finish()))
    assert site.deployment.run(run_id).was_heard is False
    assert len(until(lambda: site.delivered("run.unheard", run_id))) == 1


@pytest.mark.parametrize("platform", PUSHERS)
def test_a_message_reaches_a_call_by_the_platforms_own_id(site, platform):
    vendor = site.vendors[platform]
    call = vendor.add_call()
    site.use_tool(platform, call.id, "order_status", {"order_id": "7"})
    site.known(call.id)
    site.calls.send_message(call.id, "The engineer is on her way.", respond=False)
    [message] = pushed(vendor, call)
    assert message.text.endswith("The engineer is on her way.")
    assert message.respond is (platform == "flowbot")  # FlowbotAI has no such switch.


@pytest.mark.parametrize("platform", ["ultravox", "vapi", "retell"])
def test_a_dialled_call_can_be_hung_up_and_then_takes_no_message(site, platform):
    vendor = site.vendors[platform]
    call, theirs = site.dial(platform)
    site.calls.end(call.id)
    assert vendor.hung_up[-1] == theirs.id
    theirs.finish()
    assert refusal(site.calls.send_message, call.id, "Hello")[0] == 502
    site.report(*vendor.end_events(theirs))
    assert refusal(site.calls.send_message, call.id, "Hello")[0] == 409


def test_what_a_platform_lacks_is_refused_in_so_many_words(site):
    call, _ = site.dial("elevenlabs")
    lacks = "ElevenLabs has no known way to"
    assert refusal(site.calls.end, call.id) == (422, f"{lacks} end a call.")
    sending = refusal(site.calls.send_message, call.id, "Hello")
    assert sending == (422, f"{lacks} take a message during a call.")
    assert refusal(site.calls.send_message, call.id, " ")[0] == 422
    assert refusal(site.calls.end, "no-such-call")[0] == 404
    assert refusal(site.calls.agents, "livehub")[0] == 422


def test_agents_are_listed_from_every_platform_that_answers(site):
    site.vendors["vapi"].fail_next("/assistant", Respond(status=500))
    platforms = {agent["platform"] for agent in site.calls.agents()}
    assert platforms == {"flowbot", "ultravox", "retell", "elevenlabs"}
    assert [agent["name"] for agent in site.calls.agents("Vapi")] == ["Front desk", "After hours"]

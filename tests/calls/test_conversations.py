"""Who is on the line, a model that loops, and words that a platform would leave unsaid."""

import pytest

from connector.settings import LOOPING_REQUESTS, MAX_REQUESTS_PER_CALL
from tests.calls.site import DIALLERS
from tests.support.deployment import new_call_id
from tests.support.hooks import ok, refusal, unique
from tests.support.replies import reaction, status
from tests.support.upstream import Respond
from tests.support.vendors import CALLER, OUR_NUMBER
from tests.support.waiting import until

TOOLS = {
    "tools.yaml": """
tools:
  who: {description: Say who it is., kind: lookup, reply: "It is {caller}."}
  note:
    description: Save a note.
    reaction: listens
    deadline: 10
    parameters: &slot {slot: {description: The slot.}}
    http: {method: POST, url: "UPSTREAM/note/{slot}"}
  quick_note:
    description: Save a note, or say so soon.
    reaction: listens
    deadline: 0.3
    parameters: *slot
    http: {method: POST, url: "UPSTREAM/note/{slot}"}
  look:
    description: Look something up.
    kind: lookup
    reaction: listens
    deadline: 10
    parameters: *slot
    http: {url: "UPSTREAM/note/{slot}"}
  divide:
    description: Fails in the web process.
    kind: lookup
    reaction: listens
    parameters: *slot
    reply: "{1 / 0}"
"""
}
SILENT = ("flowbot", "retell")


def pushes(site, platform, call):
    return [push.text for push in site.vendors[platform].pushed if push.call_id == call.id]


def pushes_in_the_end(site, platform, call):
    """A later question on another call is pushed later, so by then this call's count is final."""
    other = site.vendors[platform].add_call()
    site.use_tool(platform, other.id, "note")
    until(lambda: pushes(site, platform, other))
    return pushes(site, platform, call)


@pytest.mark.parametrize("platform", DIALLERS)
def test_on_a_dialled_call_the_caller_is_the_number_dialled(site, platform):
    _, theirs = site.dial(platform, to="(202) 555-0143")
    # Vapi and Retell name the other party. ElevenLabs sends our own number, and Ultravox none.
    sent = {"elevenlabs": OUR_NUMBER, "ultravox": None}.get(platform, theirs.person)

    told, _ = site.use_tool(platform, theirs.id, "who", caller=sent)

    assert "It is +12025550143." in told


def test_a_looping_model_puts_a_warning_on_its_call_and_is_left_to_listen(site):
    host, call_id = site.deployment, new_call_id()

    def ask(times):
        return [host.call("who", {}, call_id, {"X-Caller": CALLER}) for _ in range(times)][-1]

    def warnings():
        return ok(host.api("GET", f"/calls/{site.known(call_id).id}"))["warnings"]

    ask(LOOPING_REQUESTS - 1)
    assert warnings() == []
    ask(1)
    [warning] = until(warnings)
    assert f"used who {LOOPING_REQUESTS} times" in warning

    assert reaction(ask(MAX_REQUESTS_PER_CALL - LOOPING_REQUESTS)) == "speaks"
    until(lambda: status(ask(1)) == "invalid")
    assert reaction(ask(1)) == "listens"


@pytest.mark.parametrize("platform", SILENT)
def test_a_question_that_would_go_unsaid_is_pushed_once(site, platform):
    call = site.vendors[platform].add_call()

    site.use_tool(platform, call.id, "note")

    [text] = pushes_in_the_end(site, platform, call)
    assert 'status="invalid"' in text


@pytest.mark.parametrize("platform", SILENT)
@pytest.mark.parametrize(
    ("tool", "code", "expected"),
    [
        ("note", 409, "failed"),
        ("note", 500, "unknown"),
        ("look", 403, "failed"),
        ("divide", 200, "failed"),
    ],
)
def test_a_failure_that_would_go_unsaid_is_pushed_once(site, platform, tool, code, expected):
    call, slot = site.vendors[platform].add_call(), unique("slot")
    site.upstream.on(f"/note/{slot}", Respond(status=code))

    _, reply = site.use_tool(platform, call.id, tool, {"slot": slot})

    until(lambda: site.deployment.run(reply).was_heard and pushes(site, platform, call))
    [text] = pushes_in_the_end(site, platform, call)
    assert f'status="{expected}"' in text


@pytest.mark.parametrize(("platform", "arguments"), [("flowbot", {"slot": "a"}), ("ultravox", {})])
def test_a_success_and_what_the_platform_will_say_are_not_pushed(site, platform, arguments):
    call = site.vendors[platform].add_call()

    site.use_tool(platform, call.id, "note", arguments)

    pushes_in_the_end(site, "flowbot", call)
    assert pushes(site, platform, call) == []


@pytest.mark.parametrize(("path", "body"), [("messages", {"text": "Hello."}), ("end", None)])
def test_a_call_made_by_trying_a_tool_has_nobody_to_speak_to(site, path, body):
    host, call_id = site.deployment, new_call_id()
    tried = host.cli("try", "who", "--call-id", call_id, "--caller", CALLER)
    assert tried.returncode == 0, tried.stderr
    [run] = site.host.history.page(tool="who", limit=1).items

    reply = host.api("POST", f"/calls/{run.call}/{path}", body)

    assert "trying a tool" in refusal(reply, 422)["message"]


def test_a_request_that_redis_missed_is_not_left_unsaid(site):
    call = site.vendors["flowbot"].add_call()

    with site.deployment.redis.paused():
        site.use_tool("flowbot", call.id, "quick_note", {"slot": "a"})
        [text] = until(lambda: pushes(site, "flowbot", call))

    assert 'status="unknown"' in text

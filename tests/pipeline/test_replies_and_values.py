"""What the agent is told, and what is sent, through a whole deployment."""

import pytest

from tests.support.deployment import Deployment, new_call_id
from tests.support.replies import result, status
from tests.support.upstream import Respond, Upstream

TOOLS = """
tools:
  book:
    description: Book a visit.
    deadline: 20
    parameters: {path: string}
    http: UPSTREAM/{path}
    progress_messages: {success: You're booked.}
  tested_book:
    description: Book a visit.
    deadline: 20
    parameters: {path: string}
    http: {url: "UPSTREAM/{path}", success_when: booked}
  log_in:
    description: Check a PIN.
    kind: lookup
    deadline: 20
    parameters: {path: string}
    http: {url: "UPSTREAM/{path}", pick: "{name: name}"}
  balance: {description: Get the balance., kind: lookup, prerequisites: log_in, reply: 150 dollars}
  set_status:
    description: Change a ticket.
    kind: lookup
    parameters: {status: string}
    reply: Saved.
    progress_messages: {success: "Set to {status}."}
"""


@pytest.fixture(scope="module")
def site():
    with (
        Upstream() as server,
        Deployment({"a.yaml": TOOLS.replace("UPSTREAM", server.url)}) as host,
    ):

        def call(tool, reply, call_id, times=1):
            path = new_call_id()
            server.on(f"/{path}", reply)
            answers = [host.call(tool, {"path": path}, call_id) for _ in range(times)]
            return answers[-1], len(server.received(f"/{path}"))

        yield host, call


@pytest.mark.parametrize(
    ("reply", "expected", "words"),
    [
        ({"status": "error", "message": "Slot is taken"}, "failed", "Slot is taken"),
        (Respond({"error": "An email is needed"}, 400), "failed", "An email is needed"),
        ("<!doctype html><title>Sign in</title>", "unknown", "could not be confirmed"),
        ({"message": "Workflow was started"}, "unknown", "could not be confirmed"),
        (Respond(b"\x1b\x03", headers={"Content-Encoding": "br"}), "unknown", "not be confirmed"),
        (Respond(status=204), "succeeded", "It was done."),
        (Respond([]), "succeeded", "an empty list"),
    ],
)
def test_the_agent_says_only_what_is_known(site, call_id, reply, expected, words):
    answer, _ = site[1]("book", reply, call_id)

    assert status(answer) == expected
    assert words in result(answer)
    assert ("You're booked" in result(answer)) == (expected == "succeeded")


@pytest.mark.parametrize("reply", [Respond(status=204), 'Warning: no index\n{"booked": true}'])
def test_a_reply_that_cannot_be_tested_is_not_asked_for_again(site, call_id, reply):
    answer, requests = site[1]("tested_book", reply, call_id, times=3)

    assert (status(answer), requests) == ("unknown", 1)


@pytest.mark.parametrize(
    ("reply", "is_read"),
    [
        ({"status": "error", "message": "Wrong PIN"}, False),
        ({"valid": False, "name": "Dana"}, False),
        ([], False),
        ({"valid": True, "name": "Dana"}, True),
    ],
)
def test_only_a_yes_unlocks_the_balance(site, call_id, reply, is_read):
    host, call = site
    call("log_in", reply, call_id)

    assert ("150 dollars" in result(host.call("balance", {}, call_id))) == is_read


def test_a_parameter_named_status_is_said(site):
    assert "Say: Set to open." in result(site[0].call("set_status", {"status": "open"}))

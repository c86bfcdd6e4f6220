import json

import psutil
import pytest
import requests

from tests.support.deployment import API_KEY, TOOL_TOKEN
from tests.support.replies import data, reaction, result, run_id, status
from tests.support.upstream import Respond
from tests.support.waiting import until

AUTHORIZED = {"Authorization": f"Bearer {TOOL_TOKEN}"}


def test_a_lookup_answers_with_header_and_body_and_is_recorded(host, call_id):
    reply = host.call("greet", {"name": "Zoë", "extra": 1}, call_id)

    assert reply.json() == {
        "responseType": "tool-response",
        "result": "Hello, Zoë.",
        "agent_reaction": "speaks",
    }
    assert (status(reply), reaction(reply)) == ("succeeded", "speaks")
    run = host.api("GET", f"/runs/{host.run(reply).id}").json()
    assert (run["arguments"], run["result"]) == ({"name": "Zoë"}, "Hello, Zoë.")
    assert (run["call_id"], run["heard"]) == (call_id, True)


@pytest.mark.parametrize(
    ("tool", "expected"), [("quiet_lookup", "listens"), ("once_lookup", "speaks-once")]
)
def test_a_tool_sets_its_default_reaction(host, tool, expected):
    assert reaction(host.call(tool)) == expected


@pytest.mark.parametrize("chosen", ["speaks", "listens", "speaks-once"])
def test_an_invocation_overrides_the_default_reaction(host, route, chosen):
    from_python = host.call("react", {"reaction": chosen})
    upstream = route(Respond({"saved": 1}, headers={"X-FlowbotAI-Agent-Reaction": chosen}))

    assert reaction(from_python) == chosen
    assert result(from_python).endswith("\nInstructions: Offer a text.")
    assert reaction(host.call("book", upstream.arguments())) == chosen


def test_python_runs_in_a_child_of_the_worker_unless_it_is_inline(host):
    inline = data(host.call("inline_pid", headers={"X-Caller": "+12025550142"}))

    pid = data(host.call("react", {"reaction": "speaks"}))["pid"]
    assert psutil.Process(pid).ppid() == host.worker.child.pid
    assert inline["pid"] != host.worker.child.pid
    assert inline["caller"] == "+12025550142"


def test_a_form_and_a_query_read_as_json_does(host, route):
    upstream = route()
    host.call("book", data=upstream.arguments(party="4"))
    host.call("book", params=upstream.arguments(party="5"))

    assert [request.json["party"] for request in upstream.received] == [4, 5]


def test_a_wrong_argument_tells_the_agent_what_to_ask_and_runs_nothing(host, route, call_id):
    upstream = route()
    reply = host.call("book", upstream.arguments(party=3.7), call_id)

    assert (status(reply), reaction(reply)) == ("invalid", "speaks")
    assert "party" in result(reply)
    assert host.run(reply).status == "refused"
    assert upstream.received == []


def test_an_unexpanded_value_leaves_a_warning_on_the_run(host, route):
    reply = host.call("book", route().arguments(note="{{customer.number}}"))

    assert status(reply) == "succeeded"
    assert "note" in host.run(reply).warnings[0]


@pytest.mark.parametrize(
    ("path", "headers", "body", "expected"),
    [
        ("/tools/greet", {}, b"{}", 401),
        ("/tools/greet", {"Authorization": "Bearer wrong"}, b"{}", 401),
        ("/tools/greet", {"Authorization": f"Bearer {API_KEY}"}, b"{}", 401),
        ("/tools/nothing", {}, b"{}", 401),
        ("/tools/nothing", AUTHORIZED, b"{}", 404),
        ("/nowhere", AUTHORIZED, b"{}", 404),
        ("/tools/greet", AUTHORIZED, b'{"name": ', 400),
        ("/tools/greet", AUTHORIZED, b'{"name": "\xff"}', 400),
        ("/tools/greet", AUTHORIZED, b'{"name": "\\ud800"}', 400),
        ("/tools/greet", AUTHORIZED, b'{"a":' * 40 + b"1" + b"}" * 40, 400),
        ("/tools/greet", AUTHORIZED, b'{"a":' + b"[" * 100_000, 400),
        ("/tools/greet", AUTHORIZED, json.dumps({"name": "x" * 300_000}).encode(), 413),
        ("/stream/tools/nothing", AUTHORIZED, b"{}", 404),
        ("/stream/tools/greet?agent_spoke=maybe", AUTHORIZED, b"{}", 400),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_wrong_request_gets_a_json_error(host, path, headers, body, expected):
    reply = requests.post(host.url + path, data=body, headers=headers)

    assert reply.status_code == expected
    assert set(reply.json()["error"]) == {"code", "message"}


def test_a_body_over_the_limit_is_refused_before_it_is_read(host):
    request = requests.Request("POST", f"{host.url}/tools/greet", AUTHORIZED, data=b"{").prepare()
    request.headers["Content-Length"] = str(11 * 1024 * 1024)

    reply = requests.Session().send(request, timeout=10)

    assert reply.status_code == 413
    assert "10 MiB" in reply.json()["error"]["message"]


def test_not_found_is_told_apart_from_system_down(host, route):
    missing, down = route(Respond(status=404)), route(Respond(status=500))
    replies = [host.call("order_status", found.arguments()) for found in (missing, down)]

    assert [status(reply) for reply in replies] == ["failed", "failed"]
    assert result(replies[0]).splitlines()[0] != result(replies[1]).splitlines()[0]
    assert (len(missing.received), len(down.received)) == (1, 3)


def test_a_long_result_is_cut_at_whole_items_and_history_has_it_all(host, route):
    slots = [{"slot": number, "label": "x" * 80} for number in range(400)]
    reply = host.call("order_status", route(slots).arguments())

    first, *rest = result(reply).splitlines()
    assert len(first) <= 8000
    assert "left out" in first
    assert rest == ["Say: Found it.", "Instructions: Offer a text update."]
    assert host.finished(reply).outcome.data == slots


def test_a_tool_that_listens_speaks_when_it_fails(host, route, call_id):
    saved = host.call("save_note", route().arguments(), call_id)
    failed = host.call("save_note", route(Respond(status=400)).arguments(), call_id)

    assert (reaction(saved), "Say:" in result(saved)) == ("listens", False)
    assert (status(failed), reaction(failed)) == ("failed", "speaks")
    # FlowbotAI may go by the exported `listens`, so a person must hear of it.
    until(lambda: host.run(failed).was_heard is False)


def test_every_log_line_is_json_and_names_its_run_and_call(host, route, call_id):
    reply = host.call("book", route().arguments(), call_id)

    for event in ("tool.answered", "run.ended"):
        [entry] = until(lambda: [e for e in host.logged(event) if e["run_id"] == run_id(reply)])  # noqa: B023
        assert entry["call_id"] == call_id
    assert all(json.loads(line)["event"] for line in host.log.read_text().splitlines())
    assert TOOL_TOKEN not in host.log.read_text()

import json
import threading

import pytest
import requests
import simple_websocket

from tests.support.deployment import TOOL_TOKEN
from tests.support.upstream import Respond
from tests.support.waiting import until


def events(host, tool, arguments, call_id=None, **query):
    path = f"/stream/tools/{tool}"
    reply = host.call(tool, arguments, call_id, path=path, params=query, stream=True)
    assert reply.headers["Content-Type"].startswith("text/event-stream")
    for line in reply.iter_lines(chunk_size=None, decode_unicode=True):
        if line.startswith("event: "):
            name = line.removeprefix("event: ")
        elif line.startswith("data: "):
            yield name, json.loads(line.removeprefix("data: "))


def names(stream):
    return [name for name, _ in stream]


def test_the_stream_plays_its_opening_while_the_tool_is_still_running(host, route):
    gate = threading.Event()
    upstream = route(Respond({"eta": "Friday"}, gate=gate))
    stream = events(host, "order_status", upstream.arguments())

    assert next(stream) == ("say", {"stage": "before", "text": f"Checking order {upstream.key}."})
    assert next(stream) == ("sound_start", {"sound": "typing-1"})
    gate.set()
    stop, line, (name, result) = stream
    assert (stop, line) == (("sound_stop", {}), ("say", {"stage": "success", "text": "Found it."}))
    assert name == "result"
    assert "Found it" not in result["result"]
    assert (result["post_call_prompt"], result["agent_speaks"]) == ("Offer a text update.", True)


@pytest.mark.parametrize(
    ("tool", "query", "expected"),
    [
        ("order_status", {"agent_spoke": "true"}, ["sound_start", "sound_stop", "say", "result"]),
        ("order_status", {"speech_to_speech": "true"}, ["continue", "result"]),
        ("report", {}, ["say", "result"]),
    ],
)
def test_the_stream_follows_the_listener_and_the_background_rule(
    host, route, tool, query, expected
):
    assert names(events(host, tool, route().arguments(), **query)) == expected


@pytest.mark.parametrize(("agent_spoke", "speaks"), [("true", False), ("false", True)])
def test_the_stream_resolves_speaks_once(host, agent_spoke, speaks):
    [(_, result)] = events(host, "once_lookup", {}, agent_spoke=agent_spoke)

    assert result["agent_speaks"] is speaks


def test_nothing_is_announced_for_work_that_will_not_happen(host, route, call_id):
    booking = route().arguments()
    assert names(events(host, "book", booking, call_id)) == ["say", "say", "result"]

    assert names(events(host, "book", booking, call_id)) == ["result"]
    assert names(events(host, "book", {}, call_id)) == ["result"]


def test_the_model_writes_the_line_and_the_handler_never_sees_it(host, route):
    upstream = route({"count": 0})
    arguments = upstream.arguments(progress_message="Checking Tuesday.")
    line, (_, result) = events(host, "narrated", arguments)

    assert line == ("say", {"stage": "before", "text": "Checking Tuesday."})
    assert upstream.received[0].json == upstream.arguments()
    # The success line divides by zero: it is skipped, and the builder is told.
    assert until(lambda: host.run(result["run_id"]).warnings)


def connect(host, token, call_id):
    headers = {"Authorization": f"Bearer {token}", "X-Ultravox-Call-ID": call_id}
    return simple_websocket.Client.connect(
        f"ws://127.0.0.1:{host.port}/ultravox/data", headers=headers
    )


def invoke(socket, invocation, tool, parameters):
    frame = {"toolName": tool, "invocationId": invocation, "parameters": parameters}
    socket.send(json.dumps({"type": "data_connection_tool_invocation", **frame}))


def test_a_data_connection_runs_tools_side_by_side(host, route, call_id):
    gate = threading.Event()
    upstream = route(Respond({"confirmation": 1}, gate=gate))
    socket = connect(host, TOOL_TOKEN, call_id)
    socket.send(b"\x00audio")
    socket.send("not JSON")
    invoke(socket, "slow", "book", upstream.arguments())
    invoke(socket, "quick", "quiet_lookup", {})
    invoke(socket, "wrong", "nothing", {})

    early = [json.loads(socket.receive(10)) for _ in range(2)]
    gate.set()
    late = json.loads(socket.receive(10))
    socket.close()

    assert {
        frame["invocationId"]: frame.get("agentReaction") or frame["errorType"] for frame in early
    } == {
        "quick": "listens",
        "wrong": "undefined",
    }
    assert (late["type"], late["invocationId"]) == ("data_connection_tool_result", "slow")
    assert host.run(upstream.received[0].headers["Idempotency-Key"]).request.call_id == call_id


def test_a_data_connection_needs_the_token(host, call_id):
    with pytest.raises(simple_websocket.ConnectionError) as refusal:
        connect(host, "wrong", call_id)

    assert refusal.value.status_code == 401


def test_cmnd_lists_the_login_tool_and_runs_it_without_its_token_showing(host, route, call_id):
    headers = {"Authorization": f"Bearer {TOOL_TOKEN}"}
    listed = requests.get(f"{host.url}/cmnd/cmnd-tools", headers=headers).json()["tools"]
    login = next(tool for tool in listed if tool["name"] == "user_login")
    upstream = route({"access_token": "tok-cmnd-123456", "customer_id": 7})
    props = upstream.arguments(username="demo", password="pw-123456", conversationId=call_id)

    body = {"toolName": "user_login", "props": props, "memory": {}}
    reply = host.call("user_login", body, path="/cmnd/run-cmnd-tool")

    assert "If the login tool output is failure" in login["postCallPrompt"]
    assert reply.json()["memory"] == {"customer": 7}
    assert "tok-cmnd" not in reply.text + str(host.run(reply))

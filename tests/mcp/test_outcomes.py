"""How an `mcp` tool's attempt is judged, for replies that only a scripted server would give."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connector.mcp.client import McpClient
from connector.mcp.listing import ListedTool
from connector.mcp.protocol import from_header, to_header
from connector.mcp.replies import RpcReply, read_reply
from connector.model import Call, RequestError
from connector.outbound.client import Client, Response
from connector.settings import Settings
from connector.tools.definition.building import build_tool
from connector.tools.definition.errors import DefinitionError
from connector.tools.tool import Invocation, Origin
from connector.tools.typed_secrets import without_secrets
from tests.support.upstream import Respond
from tests.support.vendors.mcp import NEW

STREAM = {"Content-Type": "text/event-stream"}
WORDS = "content text type isError structuredContent result resultType inputRequests params message"
WORDS += " followUpQuestion resource name inputSchema properties required enum anyOf x-mcp-header"
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(WORDS.split()), inner, max_size=4)
    ),
    max_leaves=12,
)


def tool(kind="action", origin=Origin.FILE, parameters=None, **keys):
    call = {"connection": "desk", "tool": "book", **keys}
    source = {"description": "Book.", "kind": kind, "parameters": parameters, "mcp": call}
    return build_tool("book", source, origin=origin, settings=Settings())


def perform(call_tool, kind="action", timeout=30, **keys):
    built = tool(kind, **keys)
    invocation = Invocation(built, "run_1", {}, Call(), timeout, None, {}, mcp=call_tool)
    return built.handler.perform(invocation)


def judged(result, kind="action", **keys):
    return perform(lambda *sent: RpcReply(Response(200), result), kind, **keys)


def said(*texts, **more):
    parts = [each if isinstance(each, str) else json.dumps(each) for each in texts]
    return {"content": [{"type": "text", "text": part} for part in parts], **more}


def wrapped(text):
    return said(text, structuredContent={"result": text})


ASKING = {"inputRequests": {"a": {"method": "elicitation/create", "params": {"message": "Who?"}}}}


@pytest.mark.parametrize(
    ("result", "action", "lookup"),
    [
        (said("Booked."), "succeeded", "succeeded"),
        (said(), "succeeded", "succeeded"),
        (said({"results": [{"id": 7}], "followUpQuestion": None}), "succeeded", "succeeded"),
        (said("That slot is taken.", isError=True), "failed", "failed"),
        (said("The request to the app timed out.", isError=True), "unknown", "failed"),
        (said("The app returned 502", isError=True), "unknown", "failed"),
        (said(isError=True), "unknown", "failed"),
        (said({"id": 7, "status": "failed"}, isError=True), "unknown", "failed"),
        (said({"error": "No such calendar."}), "failed", "failed"),
        (wrapped('{"success": false}'), "failed", "failed"),
        (wrapped("Error: no such calendar"), "failed", "failed"),
        (said("Error: the app timed out"), "unknown", "failed"),
        (said("Row added.", "Error: no email was sent"), "unknown", "succeeded"),
        (said({"followUpQuestion": "Which calendar?"}), "failed", "failed"),
        (said({"followUpQuestion": "Which one?", "results": [{"id": 7}]}), "unknown", "succeeded"),
        (said("Which calendar should I use?"), "unknown", "succeeded"),
        (said({"isPreview": True, "results": [{"to": "a"}]}), "unknown", "succeeded"),
        (said({"results": [], "execution": {"status": "ERROR"}}), "unknown", "succeeded"),
        ({"resultType": "input_required", **ASKING}, "failed", "failed"),
        ({"resultType": "input_required", "requestState": "later"}, "unknown", "failed"),
        ({"resultType": "task", "taskId": "t1"}, "unknown", "failed"),
        ({"task": {"taskId": "t1", "status": "working"}}, "unknown", "failed"),
    ],
)
def test_a_result_is_a_success_only_when_nothing_in_it_says_otherwise(result, action, lookup):
    assert (judged(result).status, judged(result, "lookup").status) == (action, lookup)


@pytest.mark.parametrize(
    ("result", "data"),
    [
        (said("Two", "lines"), "Two\nlines"),
        (said({"a": 1}, {"a": 2}), [{"a": 1}, {"a": 2}]),
        (said("A summary.", structuredContent={"id": 7}), {"id": 7}),
        (said("7", structuredContent={"result": [7]}), [7]),
        (said({"result": 7}, structuredContent={"result": 7}), {"result": 7}),
        (wrapped("02134"), "02134"),
        (wrapped("1.10"), "1.10"),
        ({"content": [{"type": "image", "data": "AA=="}, {"resource": {"text": "Hi"}}]}, "Hi"),
    ],
)
def test_the_agent_gets_the_results_data_without_its_wrapping(result, data):
    assert judged(result, "lookup").data == data


def test_a_question_or_a_reason_reaches_the_agent_and_a_breakdowns_text_does_not():
    assert '"Which calendar?"' in judged(said({"followUpQuestion": "Which calendar?"})).error
    assert '"Who?"' in judged({"resultType": "input_required", **ASKING}).error
    broken = judged(said("Internal error in db-7", isError=True), "lookup")
    assert ("db-7" in broken.error, "db-7" in broken.detail) == (False, True)
    worded = judged(said("Slot taken", isError=True), errors={"taken": "Offer another time."})
    assert worded.error == "Offer another time."


def test_success_when_overrules_a_guess_but_never_the_servers_own_word():
    test = {"success_when": "contains(@, 'Booked')"}
    assert judged(said("Booked. Anything else?"), **test).status == "succeeded"
    assert judged(said("Booked out", isError=True), **test).status == "failed"


@pytest.fixture
def client(upstream):
    """Its one connection leads to `upstream`, which answers each method as it is told to."""
    http = Client()

    def send(request):
        options = {"headers": request.headers, "body": request.body, "timeout": request.timeout}
        return http.send(request.method, f"{upstream.url}/mcp", trusted=True, **options)

    def serve(request):
        reply = made.replies[request.json["method"]]
        reply = reply(request.json) if callable(reply) else reply
        if isinstance(reply, Respond):
            return reply
        return {"jsonrpc": "2.0", "id": request.json["id"], **reply}

    connection = SimpleNamespace(digest="1", source={"url": upstream.url})
    made = McpClient(SimpleNamespace(require=lambda name: connection, send=send))
    made.connection = connection
    made.replies = {"server/discover": {"result": {"supportedVersions": [NEW]}}}
    upstream.on("/mcp", serve)
    yield made
    http.close()


def methods(upstream):
    return [request.json["method"] for request in upstream.log]


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ({"error": {"code": -32602, "message": "Unknown tool"}}, "failed"),
        ({"error": {"code": -32603, "message": "Oops"}}, "unknown"),
        ({"id": "another", "result": said("Booked.")}, "unknown"),
        (Respond(status=429), "failed"),
        (Respond(status=502), "unknown"),
        (Respond(status=202), "unknown"),
        (Respond(drop=True), "unknown"),
        (Respond("<html>Sign in</html>"), "unknown"),
        (Respond('data: {"jsonrpc": "2.0", "method": "ping"}\n\n', headers=STREAM), "unknown"),
    ],
)
def test_an_action_with_no_result_is_never_sent_again(client, upstream, reply, status):
    client.replies["tools/call"] = {"result": said("Booked.")}
    assert perform(client.call).status == "succeeded"
    client.replies["tools/call"] = reply
    assert perform(client.call).status == status
    assert methods(upstream) == ["server/discover", "tools/call", "tools/call"]


@pytest.mark.parametrize("reply", [Respond(drop=True), Respond(status=503), Respond("<html>")])
def test_an_action_whose_handshake_breaks_has_surely_failed(client, upstream, reply):
    client.replies = {"server/discover": reply, "initialize": reply}
    assert perform(client.call).status == "failed"
    assert "tools/call" not in methods(upstream)


def test_a_changed_connection_starts_afresh(client, upstream):
    client.replies["tools/call"] = {"result": said("Booked.")}
    for client.connection.digest in ("1", "1", "2"):
        perform(client.call)
    assert methods(upstream).count("server/discover") == 2


def test_a_listing_is_followed_through_its_pages_but_not_for_ever(client):
    def page(message):
        if message["params"].get("cursor") == "2":
            return {"result": {"tools": [{"name": "b"}, "junk"]}}
        return {"result": {"tools": [{"name": "a"}], "nextCursor": "2"}}

    client.replies["tools/list"] = page
    assert [each.name for each in client.tools("desk")] == ["a", "b"]
    client.replies["tools/list"] = {"result": {"tools": [], "nextCursor": "again"}}
    with pytest.raises(RequestError, match="pages of tools"):
        client.tools("desk")


def test_a_definition_is_checked_as_a_web_request_is():
    with pytest.raises(DefinitionError, match="cannot use connections"):
        tool(origin=Origin.API)
    [slip] = tool(parameters={"day": "date"}, arguments={"at": "noon"}).warnings
    assert "Put {day} under `arguments`" in slip.message
    assert "hunter2" not in str(without_secrets(tool(arguments={"password": "hunter2"}).source))


@given(st.text(), st.sampled_from(["\n", "\r\n", "\r"]), st.booleans())
def test_an_answer_is_found_in_a_stream_however_it_is_framed(text, end, is_folded):
    message = {"jsonrpc": "2.0", "id": "r1", "result": said(text)}
    lines = json.dumps(message, ensure_ascii=False, indent=1 if is_folded else None).split("\n")
    other = 'data: {"jsonrpc": "2.0", "id": "r0", "result": {}}'
    events = [": hello", "id: 1", "data:", "", other, "", *(f"data: {line}" for line in lines)]
    response = Response(200, STREAM, end.join(events).encode())
    assert read_reply(response, "r1").result == said(text)


@given(st.text() | st.just("=?base64?YQ==?="))
def test_any_text_survives_a_header(text):
    assert to_header(text).isascii() and from_header(to_header(text)) == text


@given(st.dictionaries(st.sampled_from(WORDS.split()), JSON, max_size=4))
def test_any_result_is_judged_and_any_listing_read_without_a_crash(data):
    outcome = judged(data, "lookup")
    assert outcome.status in ("succeeded", "failed") and outcome.http_status == 200
    listed = ListedTool.read({"name": "a", "inputSchema": data})
    assert all(field.type for field in listed.fields) and type(listed.headers_for(data)) is dict

"""`POST /mcp` in a running deployment, as the official client meets it."""

import json
import threading
import uuid

import anyio
import httpx2
import pytest
import requests
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from tests.support.deployment import TOOL_TOKEN, Deployment, Workspace, new_call_id
from tests.support.upstream import Respond, Upstream
from tests.support.vendors import CALLER
from tests.support.vendors.mcp import NEW, OLD, check, rpc
from tests.support.waiting import until

TOOLS = """
tools:
  greet:
    description: Greet someone.
    kind: lookup
    parameters: {name: string}
    reply: "Hello {name} at {caller or 'no number'}"
  book:
    description: Book a visit.
    deadline: 25
    parameters: {slot: string}
    progress_messages: {before: "Booking {slot}.", success: It is booked.}
    http: UPSTREAM/book/{slot}
  book_slowly:
    description: Book a visit.
    deadline: 0.3
    parameters: {slot: string}
    http: UPSTREAM/book/{slot}
  hidden: {description: For steps alone., kind: lookup, internal: true, reply: A secret.}
"""
LISTED = ["book", "book_slowly", "greet", "check_status"]
ERAS = pytest.mark.parametrize("version", [NEW, OLD])


@pytest.fixture(scope="module")
def shop():
    with Upstream() as server:
        server.on("/book/", {"booking": "B-41"})
        yield server


@pytest.fixture(scope="module")
def deployment(shop):
    with Deployment({"tools.yaml": TOOLS.replace("UPSTREAM", shop.url)}) as running:
        yield running


def with_client(workspace, version, use, headers=None):
    async def session():
        sent = {"Authorization": f"Bearer {workspace.tool_token}", **(headers or {})}
        async with httpx2.AsyncClient(headers=sent, timeout=60, trust_env=False) as http:
            transport = streamable_http_client(f"{workspace.url}/mcp", http_client=http)
            async with Client(transport, mode="auto" if version == NEW else "legacy") as client:
                assert client.protocol_version == version
                return await use(client)

    return anyio.run(session)


def post(deployment, version, method, params=None, headers=None, **options):
    body, usual = rpc(version, method, params)
    headers = {"Authorization": f"Bearer {TOOL_TOKEN}", **usual, **(headers or {})}
    options.setdefault("timeout", 30)
    return requests.post(f"{deployment.url}/mcp", json=body, headers=headers, **options)


def call(deployment, tool, arguments, headers=None, version=OLD, **options):
    params = {"name": tool, "arguments": arguments}
    result = post(deployment, version, "tools/call", params, headers, **options).json()["result"]
    return result["_meta"]["voice-connector/status"], result["content"][0]["text"]


@ERAS
def test_the_official_client_lists_and_calls_tools(deployment, shop, version):
    slot, call_id, lines = uuid.uuid4().hex, new_call_id(), []

    async def heard(progress, total, message):
        lines.append(message)

    async def use(client):
        assert [tool.name for tool in (await client.list_tools()).tools] == LISTED
        greeted = await client.call_tool("greet", {"name": "Zoë"})
        assert (greeted.is_error, greeted.content[0].text) == (False, f"Hello Zoë at {CALLER}")
        wrong = await client.call_tool("greet", {})
        assert (wrong.is_error, "name" in wrong.content[0].text) == (True, True)
        for name in ("hidden", "absent"):
            with pytest.raises(MCPError, match=f"no tool.*{name}"):
                await client.call_tool(name, {})
        return [
            (await client.call_tool("book", {"slot": slot}, progress_callback=heard)).content[0]
            for _ in range(2)
        ]

    headers = {"X-Call-Id": call_id, "X-Caller": "(202) 555-0142"}
    first, second = with_client(deployment, version, use, headers)
    assert "B-41" in first.text and "Say: It is booked." in first.text and "B-41" in second.text
    assert [line for line in lines if line] == [f"Booking {slot}."]
    assert len(shop.received(f"/book/{slot}")) == 1


def test_a_workspace_serves_only_its_own_tools_to_its_own_token(deployment):
    hours = {"description": "Give the hours.", "kind": "lookup", "reply": "Nine to five."}
    acme = Workspace(deployment, "acme", {"hours": hours})
    assert post(acme, NEW, "tools/list").status_code == 401

    async def use(client):
        told = await client.call_tool("hours", {})
        return [tool.name for tool in (await client.list_tools()).tools], told.content[0].text

    assert with_client(acme, NEW, use) == (["hours"], "Nine to five.")


@pytest.mark.parametrize(
    ("version", "method", "shape"),
    [
        (NEW, "server/discover", "DiscoverResult"),
        (NEW, "tools/list", "ListToolsResult"),
        (OLD, "initialize", "InitializeResult"),
        (OLD, "tools/list", "ListToolsResult"),
        (OLD, "ping", "EmptyResult"),
    ],
)
def test_each_result_fits_its_revisions_schema(deployment, version, method, shape):
    reply = post(deployment, version, method)
    check(version, shape, check(version, "JSONRPCResultResponse", reply.json())["result"])
    assert (reply.status_code, "Mcp-Session-Id" in reply.headers) == (200, False)


@ERAS
def test_the_before_line_arrives_while_the_tool_is_still_at_work(deployment, shop, version):
    slot, gate = uuid.uuid4().hex, threading.Event()
    shop.on(f"/book/{slot}", Respond({"booking": "B-42"}, gate=gate))
    params = {"name": "book", "arguments": {"slot": slot}, "_meta": {"progressToken": 0}}
    reply = post(deployment, version, "tools/call", params, stream=True)
    events = (json.loads(line[6:]) for line in reply.iter_lines(None) if line.startswith(b"data: "))
    first, second = (check(version, "ProgressNotification", next(events)) for _ in range(2))
    assert first["params"] == {"progressToken": 0, "progress": 1, "message": f"Booking {slot}."}
    assert second["params"] == {"progressToken": 0, "progress": 2}
    gate.set()
    *_, last = events
    assert "B-42" in check(version, "CallToolResult", last["result"])["content"][0]["text"]


@pytest.mark.parametrize("has_call_id", [True, False])
def test_a_broken_request_that_is_sent_again_does_not_act_twice(deployment, shop, has_call_id):
    slot, gate = uuid.uuid4().hex, threading.Event()
    shop.on(f"/book/{slot}", Respond({"booking": "B-43"}, gate=gate))
    headers = {"X-Call-Id": new_call_id()} if has_call_id else {}
    params = {"name": "book", "arguments": {"slot": slot}, "_meta": {"progressToken": "a"}}
    post(deployment, NEW, "tools/call", params, headers, stream=True).close()
    until(lambda: shop.received(f"/book/{slot}"))
    gate.set()
    status, _ = call(deployment, "book", {"slot": slot}, headers, NEW)
    assert status == ("succeeded" if has_call_id else "needs_confirmation")
    assert len(shop.received(f"/book/{slot}")) == 1


def test_nothing_but_the_headers_says_which_call_it_is(deployment, shop):
    """Two callers on one connection share its session, its request ids and its fixed headers."""
    slot = uuid.uuid4().hex
    shared = {"Mcp-Session-Id": "one", "Idempotency-Key": "one"}
    arguments = {"slot": slot, "call_id": "made-up", "caller": CALLER}
    statuses = [call(deployment, "book", arguments, shared)[0] for _ in range(2)]
    assert statuses == ["succeeded", "needs_confirmation"]
    assert call(deployment, "greet", {"name": "A", "caller": CALLER})[1] == "Hello A at no number"


@pytest.mark.parametrize("has_call_id", [True, False])
def test_a_late_result_is_fetched_with_check_status(deployment, shop, has_call_id):
    slot, gate = uuid.uuid4().hex, threading.Event()
    shop.on(f"/book/{slot}", Respond({"booking": "B-44"}, gate=gate))
    headers = {"X-Call-Id": new_call_id()} if has_call_id else {}
    params = {"name": "book_slowly", "arguments": {"slot": slot}}
    result = post(deployment, NEW, "tools/call", params, headers).json()["result"]
    assert (result["isError"], result["_meta"]["voice-connector/status"]) == (False, "pending")
    gate.set()
    reference = {"reference": result["_meta"]["voice-connector/runId"]}
    until(lambda: "B-44" in call(deployment, "check_status", reference, headers)[1])


@pytest.mark.parametrize(
    ("version", "method", "headers", "status", "code"),
    [
        (NEW, "tools/list", {"Mcp-Method": "ping"}, 400, -32020),
        (NEW, "tools/call", {"Mcp-Name": "book"}, 400, -32020),
        (NEW, "tools/list", {"MCP-Protocol-Version": OLD}, 400, -32020),
        (OLD, "tools/list", {"MCP-Protocol-Version": NEW}, 400, -32602),
        (OLD, "tools/list", {"MCP-Protocol-Version": "1999-01-01"}, 400, -32022),
        (NEW, "ping", {}, 404, -32601),
        (OLD, "resources/list", {}, 200, -32601),
    ],
)
def test_a_wrong_request_gets_its_error_and_its_id(
    deployment, version, method, headers, status, code
):
    reply = post(deployment, version, method, {"name": "greet"}, headers)
    body = check(version, "JSONRPCErrorResponse", reply.json())
    assert (reply.status_code, body["id"], body["error"]["code"]) == (status, 1, code)


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ('{"jsonrpc": "2.0", "method": "notifications/cancelled"}', 202, ""),
        ('{"jsonrpc": "2.0", "method": "tools/call"}', 400, "no `id`"),
        ('[{"jsonrpc": "2.0", "id": 1, "method": "ping"}]', 400, "one JSON-RPC message"),
        ('{"jsonrpc": ', 400, "-32700"),
    ],
)
def test_what_is_not_one_request_runs_nothing(deployment, body, status, words):
    headers = {"Authorization": f"Bearer {TOOL_TOKEN}"}
    reply = requests.post(f"{deployment.url}/mcp/", body, headers=headers, timeout=30)
    assert (reply.status_code, words in reply.text) == (status, True)


def test_other_methods_and_other_sites_pages_are_refused(deployment):
    for method in ("GET", "DELETE"):
        assert requests.request(method, f"{deployment.url}/mcp", timeout=30).status_code == 405
    for origin, status in (("https://example.com", 403), ("null", 403), (deployment.url, 200)):
        assert post(deployment, OLD, "ping", headers={"Origin": origin}).status_code == status


@pytest.mark.parametrize(("options", "also"), [((), []), (("--do-not-call",), ["do_not_call"])])
def test_the_export_is_all_that_a_client_needs(deployment, options, also):
    [server] = json.loads(deployment.cli("export", "mcp", "--with-token", *options).stdout)[
        "mcpServers"
    ].values()
    body, headers = rpc(NEW, "tools/list")
    reply = requests.post(server["url"], json=body, headers=headers | server["headers"], timeout=30)
    assert [tool["name"] for tool in reply.json()["result"]["tools"]] == LISTED + also

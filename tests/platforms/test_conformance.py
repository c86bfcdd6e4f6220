"""What every platform does, whatever its wire format."""

import json
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from connector.model import AnswerStatus, Reaction, RequestError
from connector.platforms.base import Ability, LiveCall
from connector.platforms.exporting import PROMPT_CONDITION, TOKEN_PLACEHOLDER
from connector.settings import MAX_ARGUMENT_BYTES, MAX_NESTING
from tests.platforms.samples import (
    DIAL,
    HOST,
    NAMES,
    TOKEN,
    answer,
    before,
    every_kind_of_tool,
    inbound,
    keyless,
    refused,
    tool,
)

pytestmark = pytest.mark.parametrize("name", NAMES)

ARGUMENTS = {"order_id": "02134", "who": "Zoë", "items": [1, {"size": None}]}
WIRE_WORDS = "message toolCallList function arguments name id call args toolName props call_id type"
WIRE_KEYS = st.sampled_from(WIRE_WORDS.split())
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WIRE_KEYS, inner, max_size=4),
    max_leaves=12,
)


@pytest.fixture
def parse(platform, vendor):
    def parse(arguments=ARGUMENTS, **context):
        sent = vendor.tool_call("order_status", arguments, token=TOKEN, **context)
        platform.authenticate(sent.inbound)
        [request] = platform.parse(sent.inbound, "order_status")
        return request

    return parse


def sheet(name, exported_tool):
    rows = keyless(name).export([exported_tool], token=None).sheets[exported_tool.name]
    return "\n".join(f"{row.field}: {row.value}" for row in rows)


def nested(depth):
    return {"a": nested(depth - 1)} if depth else "end"


def test_a_tool_call_gives_its_tool_arguments_and_call(parse, name):
    request = parse(variables={"language": "es"})
    assert (request.tool, request.arguments) == ("order_status", ARGUMENTS)
    assert (request.call.id, request.call.platform) == ("call-1", name)
    assert request.call.variables == {"language": "es"}
    assert not request.confirmed


@pytest.mark.parametrize("token", ["wrong", TOKEN + "x", "Zoë"])
def test_a_wrong_token_is_refused(platform, vendor, token):
    sent = vendor.tool_call("order_status", {}, token=token)
    error = refused(platform.authenticate, sent.inbound)
    assert (error.status, "wrong" in error.message) == (401, True)


def test_a_request_without_a_token_is_refused(platform):
    assert "missing" in refused(platform.authenticate, inbound()).message


@pytest.mark.parametrize("call_id", [None, " ", "{{call_id}}", "{conversationId}", "undefined"])
def test_a_blank_or_unexpanded_call_id_is_none(parse, call_id):
    assert parse(call_id=call_id).call.id is None


@pytest.mark.parametrize(
    "call_id", ["playground", "The call's ID", "system__conversation_id", "KNOWN_PARAM_CALL_ID"]
)
def test_an_id_that_every_call_would_share_is_none(parse, call_id):
    assert parse(call_id=call_id).call.id is None


def test_a_call_id_that_only_begins_like_a_fixed_one_is_kept(parse):
    assert parse(call_id="playground-7f3a").call.id == "playground-7f3a"


@pytest.mark.parametrize("times", [1, 2])
def test_arguments_that_were_encoded_again_are_read(name, times):
    text = ARGUMENTS
    for _ in range(times):
        text = json.dumps(text)
    body = {
        "cmnd": {"toolName": "order_status", "props": text},
        "mcp": {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": "a", "arguments": text},
        },
        "retell": {"args": text},
        "vapi": {"message": {"toolCallList": [{"id": "t1", "name": "a", "arguments": text}]}},
    }.get(name, text)
    [request] = keyless(name).parse(inbound(body), "order_status")
    assert request.arguments == ARGUMENTS


def test_reserved_keys_never_reach_the_tool(parse):
    request = parse(
        {"id": 1, "confirmed": "true", "progress_message": "One\nmoment.", "caller": "x"}
    )
    assert request.arguments == {"id": 1}
    assert (request.confirmed, request.progress_message) == (True, "One moment.")


def test_arguments_and_variables_share_one_size_limit(parse):
    half = {"text": "x" * (MAX_ARGUMENT_BYTES // 2)}
    assert parse(half).arguments == half
    assert refused(lambda: parse(half, variables=half)).status == 413


def test_nesting_is_refused_just_past_its_limit(parse):
    assert parse(nested(MAX_NESTING)).arguments == nested(MAX_NESTING)
    assert "nested" in refused(parse, nested(MAX_NESTING + 1)).message


def test_an_absurd_call_id_is_refused(parse):
    assert refused(lambda: parse(call_id="c" * 1000)).status == 400


@pytest.mark.parametrize(
    "body", [b'{"a": ', b"\xff\xfe", b"[1, 2]", b'{"a":' * 20_000], ids=range(4)
)
def test_an_unreadable_body_is_a_400(name, body):
    assert refused(keyless(name).parse, inbound(body), "order_status").status == 400


def test_a_byte_order_mark_changes_nothing(platform, vendor, parse):
    sent = vendor.tool_call("order_status", ARGUMENTS, token=TOKEN)
    marked = replace(sent, body=b"\xef\xbb\xbf" + sent.body)
    assert platform.parse(marked.inbound, "order_status") == [parse()]


@settings(max_examples=60, suppress_health_check=[HealthCheck.differing_executors])
@given(body=JSON)
def test_any_json_is_read_or_refused_with_a_400(name, body):
    try:
        requests = keyless(name).parse(inbound(body), "order_status")
    except RequestError as error:
        assert error.status == 400
    else:
        assert all(isinstance(request.arguments, dict) for request in requests)


def test_every_answer_reaches_the_model_whole_and_once(platform, vendor, parse):
    request = parse()
    parts = {"data": "Zoë's data", "guidance": "A note.", "say": "A line.", "prompt": "A prompt."}
    for status in AnswerStatus:
        reply = platform.render([(request, answer(status, run_id="run_1", **parts))])
        told = vendor.told(json.loads(json.dumps(reply.body)))
        assert [told.count(part) for part in parts.values()] == [1, 1, 1, 1]
        assert reply.headers["X-Connector-Status"] == status.value
        assert reply.headers["X-Connector-Run-Id"] == "run_1"


def test_each_reaction_changes_the_reply(platform, parse):
    replies = {repr(platform.render([(parse(), answer(reaction=each))])) for each in Reaction}
    assert len(replies) == len(Reaction)


def test_an_export_has_a_sheet_for_each_tool_and_the_public_url(platform):
    tools = every_kind_of_tool()
    export = platform.export(tools, token=None)
    assert list(export.sheets) == [each.name for each in tools]
    assert all(isinstance(row.value, str) for rows in export.sheets.values() for row in rows)
    assert json.loads(json.dumps(export.document)) == export.document
    assert HOST in repr(export)


def test_an_export_holds_a_token_only_when_given_one(platform, vendor):
    hidden = repr(platform.export([tool()], token=None))
    assert TOKEN_PLACEHOLDER in hidden
    assert not any(secret in hidden for secret in (TOKEN, vendor.api_key, vendor.secret))
    shown = repr(platform.export([tool()], token=TOKEN))
    assert TOKEN in shown
    assert TOKEN_PLACEHOLDER not in shown


def test_an_export_warns_when_its_urls_are_local(name):
    assert "CONNECTOR_PUBLIC_URL" in keyless(name).export([tool()], token=None).notes[0]


def test_only_actions_export_confirmed(name):
    assert "confirmed" in sheet(name, tool(kind="action"))
    assert "Leave this out at first" not in sheet(name, tool())


def test_an_export_leaves_the_tools_own_schema_alone(name):
    action = tool(kind="action", dynamic_progress=True)
    sheet(name, action)
    assert list(action.parameters.json_schema["properties"]) == ["order_id"]


def test_the_before_line_and_fixed_prompt_are_exported_once_and_outcome_lines_never(name):
    messages = {**before("One moment."), "success": [{"text": "Got it."}]}
    text = sheet(name, tool(progress_messages=messages, post_call_prompt="Offer a text."))
    assert [text.count(line) for line in ("One moment.", "Offer a text.", "Got it.")] == [1, 1, 0]


def test_an_exported_prompt_is_conditional_and_a_background_tool_has_none(name):
    action = {"kind": "action", "post_call_prompt": "Say that it is booked."}
    assert f"{PROMPT_CONDITION} Say that it is booked." in sheet(name, tool(**action))
    assert "booked" not in sheet(name, tool(**action, wait_for_response=False))


@pytest.mark.parametrize(
    ("source", "silent_on"),
    [
        ({}, ()),
        ({"reaction": "listens"}, ("flowbot", "retell")),
        ({"wait_for_response": False}, ("flowbot", "retell")),
        ({"reaction": "speaks-once"}, ("flowbot",)),
        ({"reaction": "listens", "confirm": True}, ()),
        ({"reaction": "speaks-once", "confirm": True}, ()),
    ],
)
def test_the_export_names_each_tool_whose_questions_could_go_unsaid(name, source, silent_on):
    platform, quiet = keyless(name), tool("quiet", kind="action", **source)
    notes = platform.export([tool(), quiet], token=None).notes
    named = [note for note in notes if "unsaid" in note and note.endswith("(quiet)")]
    assert platform.stays_silent(quiet) == bool(named) == (name in silent_on)


def test_dynamic_progress_replaces_the_written_lines(name):
    text = sheet(name, tool(progress_messages=before("One moment."), dynamic_progress=True))
    assert "One moment." not in text
    assert ("progress_message" in text) == (name not in ("livehub", "retell", "elevenlabs"))


def test_each_default_reaction_changes_the_export(name):
    assert len({sheet(name, tool(reaction=each.value)) for each in Reaction}) == len(Reaction)


def test_a_line_for_one_caller_is_never_offered_to_all(name):
    vip = tool(progress_messages=before({"text": "Hello, boss.", "condition": 'caller == "1234"'}))
    if name == "livehub":
        assert 'condition 1: caller == "1234"' in sheet(name, vip)
    else:
        assert "boss" not in sheet(name, vip)
        assert any("left out" in note for note in keyless(name).export([vip], token=None).notes)


def test_what_a_platform_lacks_or_has_no_key_for_is_a_422(name):
    platform, call = keyless(name), LiveCall("call-1")
    attempts = {
        Ability.DIAL: lambda: platform.dial(DIAL),
        Ability.FETCH_CALL: lambda: platform.fetch_call("call-1"),
        Ability.LIST_AGENTS: platform.agents,
    }
    if name != "vapi":  # Its control URL needs no key.
        attempts[Ability.PUSH] = lambda: platform.push(call, "Done.")
        attempts[Ability.END_CALL] = lambda: platform.end_call(call)
    for ability, attempt in attempts.items():
        error = refused(attempt)
        cause = f"{name.upper()}_API_KEY" if ability in platform.abilities else "no known way"
        assert (error.status, cause in error.message) == (422, True)
        assert not platform.can(ability)
    assert not platform.can_push(call)


def test_with_its_keys_a_platform_can_do_all_that_it_declares(platform):
    assert {ability for ability in Ability if platform.can(ability)} == platform.abilities

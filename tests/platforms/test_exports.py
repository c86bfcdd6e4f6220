"""Exports against each vendor's spec or SDK, and the native fields that they use."""

from typing import Any, get_args

import pytest

from connector.model import Sound
from tests.platforms.samples import HOST, TOKEN, before, every_kind_of_tool, keyless, tool
from tests.support.vendors.contracts import check_model, check_schema, needs_spec


def export(name, *tools, **options):
    return keyless(name, public_url=HOST).export(tools, token=TOKEN, **options)


def rows(name, one):
    return dict(export(name, one).sheets[one.name])


@needs_spec("ultravox")
@pytest.mark.parametrize("data_connection", [False, True])
def test_ultravox_exports_are_a_valid_call_template(data_connection):
    document = export("ultravox", *every_kind_of_tool(), data_connection=data_connection).document
    check_schema("ultravox", "ultravox.v1.CallTemplate", document)
    document["selectedTools"][0]["temporaryTool"]["timeOut"] = "1s"
    with pytest.raises(AssertionError, match="timeOut"):
        check_schema("ultravox", "ultravox.v1.CallTemplate", document)


@needs_spec("vapi")
def test_vapi_exports_are_valid_function_tools():
    document = export("vapi", *every_kind_of_tool()).document
    for entry in document:
        check_schema("vapi", "CreateFunctionToolDTO", entry)
    document[1]["function"]["parameters"]["properties"]["party"]["minimum"] = 1
    with pytest.raises(AssertionError, match="minimum"):
        check_schema("vapi", "CreateFunctionToolDTO", document[1])


def test_retell_exports_are_valid_custom_tools():
    from retell.types.llm_response import GeneralToolCustomTool

    entries = export("retell", *every_kind_of_tool()).document["general_tools"]
    for entry in entries:
        check_model(GeneralToolCustomTool, entry)
    entries[0]["parameters"]["requierd"] = []
    with pytest.raises(ValueError, match="requierd"):
        check_model(GeneralToolCustomTool, entries[0])


def test_elevenlabs_exports_are_valid_webhook_tools():
    from elevenlabs import types

    def literals(union):
        return {value for part in get_args(union) if part is not Any for value in get_args(part)}

    sounds = [tool(sound=sound.value) for sound in Sound]
    document = export("elevenlabs", *every_kind_of_tool(), *sounds).document
    for entry in document:
        check_model(types.ToolRequestModel, entry)
    for key, union in [
        ("pre_tool_speech", types.PreToolSpeechMode),
        ("tool_call_sound", types.ToolCallSoundType),
        ("tool_call_sound_behavior", types.ToolCallSoundBehavior),
    ]:
        used = {entry["tool_config"][key] for entry in document if key in entry["tool_config"]}
        assert used and used <= literals(union)
    document[1]["tool_config"]["api_schema"]["request_body_schema"]["properties"]["tip"]["min"] = 1
    with pytest.raises(ValueError, match="min"):
        check_model(types.ToolRequestModel, document[1])


def test_elevenlabs_is_given_a_description_for_every_value_and_the_rules_in_words():
    config = export("elevenlabs", every_kind_of_tool()[1]).document[0]["tool_config"]
    properties = config["api_schema"]["request_body_schema"]["properties"]
    inner = [properties["guests"]["items"], properties["address"]["properties"]["city"]]
    assert all(shape["description"] for shape in [*properties.values(), *inner])
    assert "Maximum: 12" in properties["party"]["description"]
    assert properties["extras"]["type"] == "string"


@pytest.mark.parametrize(
    ("name", "field", "default", "longest"),
    [
        ("flowbot", "Timeout (seconds)", "7", "30"),
        ("ultravox", "temporaryTool.timeout", "7s", "30s"),
        ("livehub", "Timeout (sec)", "20", "30"),
        ("vapi", "server.timeoutSeconds", "20", "30"),
        ("retell", "timeout_ms", "20000", "30000"),
        ("elevenlabs", "response_timeout_secs", "20", "30"),
    ],
)
def test_the_platforms_timeout_is_above_the_deadline(name, field, default, longest):
    assert (rows(name, tool())[field], rows(name, tool(deadline=25))[field]) == (default, longest)


@pytest.mark.parametrize(
    ("name", "url", "binding"),
    [
        ("flowbot", "/tools/order_status", "X-Call-Id"),
        ("ultravox", "/ultravox/tools/order_status", "KNOWN_PARAM_CALL_ID"),
        ("livehub", "/livehub/tools/order_status", "X-Call-Id"),
        ("vapi", "/vapi/tools", ""),
        ("retell", "/retell/tools/order_status", ""),
        ("elevenlabs", "/elevenlabs/tools/order_status", "system__conversation_id"),
    ],
)
def test_each_tool_has_its_url_and_the_call_id(name, url, binding):
    sheet = rows(name, tool())
    assert HOST + url in sheet.values()
    assert binding in repr(sheet)


def test_a_data_connection_export_names_the_socket():
    document = export("ultravox", tool(), data_connection=True).document
    assert document["dataConnection"]["websocketUrl"] == "wss://tools.example.com/ultravox/data"
    assert "http" not in document["selectedTools"][0]["temporaryTool"]


def test_flowbot_always_gets_a_default_reaction():
    background = tool(kind="action", wait_for_response=False)
    reactions = [rows("flowbot", each)["Default reaction"] for each in (tool(), background)]
    assert reactions == ["speaks", "listens"]


@pytest.mark.parametrize("source", [{"reaction": "listens"}, {"wait_for_response": False}])
def test_a_tool_that_reads_back_is_exported_to_speak(source):
    confirming = tool(kind="action", confirm=True, **source)
    assert rows("flowbot", confirming)["Default reaction"] == "speaks"
    assert "If it works, say nothing" in rows("flowbot", confirming)["Description"]
    assert rows("ultravox", confirming)["temporaryTool.defaultReaction"] == "AGENT_REACTION_SPEAKS"


def test_elevenlabs_retries_are_a_step_of_its_set_up():
    assert any("retries on" in note for note in export("elevenlabs", tool()).notes)


def test_a_placeholder_in_a_description_has_no_braces_for_the_platform_to_expand():
    checking = tool(progress_messages=before("Checking order {{order_id}}."))
    assert '"Checking order [order_id]."' in rows("flowbot", checking)["Description"]


def test_live_hub_plays_the_lines_that_its_own_language_covers():
    lines = before("Checking {order_id}.", "It is {digits(order_id)}.")
    one = tool(progress_messages=lines, sound="hold-music-2", speak_during_execution=False)
    sheet = rows("livehub", one)
    assert sheet["During execution, message 1"] == "Checking {order_id}."
    assert "During execution, message 2" not in sheet
    assert sheet["Sound during execution"] == "Hold Music 2"
    assert sheet["Allow model to speak during tool execution"] == "Off"
    assert any("left out" in note for note in export("livehub", one).notes)


def test_vapi_takes_fixed_lines_and_simple_conditions_natively():
    assert export("vapi", every_kind_of_tool()[1]).document[0]["messages"] == [
        {"type": "request-start", "content": "One moment."},
        {
            "type": "request-start",
            "content": "A big party!",
            "conditions": [
                {"param": "party", "operator": "gt", "value": "6"},
                {"param": "seat", "operator": "eq", "value": "inside"},
            ],
        },
    ]


@pytest.mark.parametrize(
    "line", ["Checking {order_id}.", {"text": "Checking.", "condition": "'7' in order_id"}]
)
def test_vapi_is_kept_quiet_when_the_model_says_the_line(line):
    [entry] = export("vapi", tool(progress_messages=before(line, "One moment."))).document
    assert entry["messages"] == [{"type": "request-start", "content": ""}]
    assert "Checking" in entry["function"]["description"]


def test_retell_speaks_one_fixed_line_itself_and_prompts_for_others():
    fixed = rows("retell", tool(progress_messages=before("One moment.")))
    varied = rows("retell", tool(progress_messages=before("One moment.", "Hold on.")))
    assert fixed["execution_message_type"] == "static_text"
    assert varied["execution_message_type"] == "prompt"


def test_retell_listens_natively_unless_it_must_ask_for_confirmation():
    quiet, pending = (
        tool(kind="action", reaction="listens", confirm=each) for each in (False, True)
    )
    assert rows("retell", quiet)["speak_after_execution"] == "false"
    assert rows("retell", pending)["speak_after_execution"] == "true"


@pytest.mark.parametrize("name", ["flowbot", "ultravox", "cmnd", "vapi"])
def test_a_sound_that_cannot_play_is_noted_with_its_tool(name):
    notes = export(name, tool(), tool("noisy", sound="typing-1")).notes
    assert [note for note in notes if "sound" in note and note.endswith("(noisy)")]

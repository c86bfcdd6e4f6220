"""Schemas and other systems' tool definitions, and the way back from our own exports."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connector.model import RequestError
from connector.pipeline.exports import exported_tools
from connector.settings import Settings
from connector.tools.importing import import_tools
from tests.platforms.samples import HOST, TOKEN, every_kind_of_tool, keyless, tool
from tests.support.vendors.contracts import check_model, check_schema, needs_spec

KEY = "sk_test_4eC39HqLyjWDarjt"
SCHEMA = {
    "type": "object",
    "properties": {"order_id": {"type": "string", "description": "The number."}},
    "required": ["order_id"],
}
PARAMETERS = {"order_id": {"type": "string", "description": "The number."}}
ABOUT = {"name": "order_status", "description": "Look up an order."}
PLATFORMS = ["flowbot", "ultravox", "livehub", "cmnd", "vapi", "retell", "elevenlabs"]


def one(definition, **known):
    [draft] = import_tools(json.dumps(definition), known)
    return draft


def exported(platform, tools):
    """As `connector export` prints it."""
    export = keyless(platform, public_url=HOST).export(
        exported_tools(tools, Settings()), token=TOKEN
    )
    if export.document is not None:
        return json.dumps(export.document)
    rows = (row for sheet in export.sheets.values() for row in sheet)
    return "\n".join(f"  {row.field:60}  {row.value}" for row in rows)


def through(platform, tools):
    drafts = import_tools(exported(platform, tools))
    assert not any(draft.secrets or "http" in draft.source for draft in drafts)
    return [tool(draft.name, **{"parameters": {}, **draft.source}) for draft in drafts]


@pytest.mark.parametrize("platform", PLATFORMS)
def test_our_exports_come_back_as_tools_that_export_the_same(platform):
    # Neither a deadline nor that a tool runs in the background can be told from every export.
    tools = [
        tool(each.name, **{**each.source, "deadline": None, "wait_for_response": True})
        for each in every_kind_of_tool()
    ]
    again = through(platform, tools)
    assert [(each.name, each.kind, each.description) for each in again] == [
        (each.name, each.kind, each.description) for each in tools
    ]
    assert [each.parameters.json_schema for each in again] == [
        each.parameters.json_schema for each in tools
    ]
    assert exported(platform, through(platform, again)) == exported(platform, again)
    assert again[0].source["progress_messages"] == tools[0].source["progress_messages"]
    assert again[0].source["post_call_prompt"] == "Offer a text update."
    assert again[3].script.dynamic_progress


SCALARS = st.one_of(
    st.fixed_dictionaries({"type": st.sampled_from(["phone", "email", "date", "datetime"])}),
    st.fixed_dictionaries({"type": st.just("time")}, optional={"min": st.just("09:00")}),
    st.fixed_dictionaries({"type": st.just("boolean")}, optional={"default": st.booleans()}),
    st.fixed_dictionaries(
        {"type": st.sampled_from(["integer", "number"])},
        optional={"min": st.integers(-5, 1), "max": st.integers(2, 9), "default": st.just(2)},
    ),
    st.fixed_dictionaries(
        {"type": st.just("string")},
        optional={"choices": st.just(["Under $1,000", "b"]), "default": st.just("Under $1,000")},
    ),
    st.fixed_dictionaries(
        {"type": st.just("string")}, optional={"pattern": st.just(r"\d+"), "max": st.just(5)}
    ),
)
NAMES = st.sampled_from(["size", "from", "Zip_2"])
SPECS = st.recursive(
    st.builds(dict.__or__, SCALARS, st.sampled_from([{}, {"description": "Say: which {one}."}])),
    lambda inner: (
        st.fixed_dictionaries({"type": st.just("list"), "items": inner})
        | st.fixed_dictionaries(
            {"type": st.just("object"), "properties": st.dictionaries(NAMES, inner, min_size=1)}
        )
    ),
    max_leaves=3,
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.dictionaries(NAMES, SPECS), st.sampled_from(PLATFORMS))
def test_any_parameters_come_back_from_an_export(parameters, platform):
    original = tool(parameters=parameters)
    [again] = through(platform, [original])
    assert again.parameters.json_schema == original.parameters.json_schema


@pytest.mark.parametrize(
    "definition",
    [
        {"title": "order_status", "description": "Look up an order.", **SCHEMA},
        {"type": "function", "function": {**ABOUT, "parameters": SCHEMA}},
        {"type": "function", **ABOUT, "parameters": SCHEMA, "strict": True},
        {"tools": [{**ABOUT, "input_schema": SCHEMA}]},
        {"tools": [{"functionDeclarations": [{**ABOUT, "parameters": SCHEMA}]}]},
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": [{**ABOUT, "inputSchema": SCHEMA}]}},
    ],
)
def test_a_function_gives_its_name_description_and_parameters(definition):
    draft = one(definition)
    assert draft.name == "order_status"
    assert draft.source == {
        "description": "Look up an order.",
        "kind": "action",
        "parameters": PARAMETERS,
    }
    assert "Choose what the tool does" in " ".join(draft.notes)


def test_an_mcp_tool_that_only_reads_is_a_lookup():
    definition = {**ABOUT, "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}}
    assert one(definition).source["kind"] == "lookup"


def test_a_schema_as_generators_write_it():
    properties = {
        "size": {"anyOf": [{"$ref": "#/$defs/Size"}, {"type": "null"}], "default": None},
        "when": {"type": ["string", "null"], "format": "date-time"},
        "count": {"type": "integer", "exclusiveMinimum": 0, "multipleOf": 2, "default": -4},
        "first name": {"type": "string", "pattern": "[A-Z]"},
        "caller": {"const": "me"},
    }
    draft = one({"properties": properties, "required": ["when"], "$defs": {"Size": {"enum": [1]}}})
    assert draft.source["parameters"] == {
        "size": {"type": "integer", "choices": [1], "required": False},
        "when": {"type": "datetime"},
        "count": {"type": "integer", "min": 1, "required": False},
        "first_name": {"type": "string", "pattern": ".*(?:[A-Z]).*", "required": False},
        "caller_value": {"type": "string", "choices": ["me"], "required": False},
    }
    notes = " ".join(draft.notes)
    assert "`multipleOf`" in notes and "count.default" in notes and "`first_name` here" in notes


def test_a_schema_that_refers_to_itself_ends():
    assert "too deeply" in " ".join(one({"properties": {"next": {"$ref": "#"}}}).notes)
    with pytest.raises(RequestError, match="too large"):
        one({"properties": {name: {"$ref": "#"} for name in "abcdefgh"}})


@needs_spec("ultravox")
def test_an_ultravox_tool_keeps_each_value_in_its_place():
    def parameter(name, place, **rest):
        return {"name": name, "location": f"PARAMETER_LOCATION_{place}", **rest}

    option = {"requirements": {"k": {"headerApiKey": {"name": "X-Shop"}}}}
    definition = {
        "modelToolName": "cancel",
        "description": "Cancel.",
        "dynamicParameters": [
            parameter("id", "PATH", schema={"type": "string"}, required=True),
            parameter("why", "BODY", schema={"type": "string"}),
        ],
        "staticParameters": [parameter("source", "QUERY", value="phone")],
        "automaticParameters": [parameter("call", "BODY", knownValue="KNOWN_PARAM_CALL_ID")],
        "requirements": {"httpSecurityOptions": {"options": [option]}},
        "http": {"baseUrlPattern": "https://shop.example/orders/{id}", "httpMethod": "POST"},
    }
    selected = {"temporaryTool": definition, "authTokens": {"k": KEY}}
    check_schema("ultravox", "ultravox.v1.SelectedTool", selected)
    draft = one(selected)
    assert draft.secrets == {"SHOP_SHOP": KEY}
    assert draft.source["http"] == {
        "method": "POST",
        "url": "https://shop.example/orders/{id}",
        "headers": {"X-Shop": "{secrets.SHOP_SHOP}"},
        "query": {"source": "phone"},
        "body": {"why": "{why}", "call": "{call_id}"},
    }


def test_an_elevenlabs_tool_keeps_its_variables_and_constants():
    from elevenlabs.types import WebhookToolApiSchemaConfigInput

    query = {"phone": {"type": "string", "dynamic_variable": "system__caller_id"}}
    api = {
        "url": "https://shop.example/orders/{order_id}",
        "method": "GET",
        "path_params_schema": SCHEMA["properties"],
        "query_params_schema": {
            "properties": query | {"v": {"type": "integer", "constant_value": 2}}
        },
        "request_headers": {"Authorization": {"secret_id": "abc"}},
    }
    check_model(WebhookToolApiSchemaConfigInput, api)
    draft = one({"tool_config": {"type": "webhook", **ABOUT, "api_schema": api}})
    assert (draft.source["kind"], draft.source["parameters"]) == ("lookup", PARAMETERS)
    assert draft.source["http"]["query"] == {"phone": "{caller}", "v": 2}
    assert "Set the secret SHOP_TOKEN." in " ".join(draft.notes)


def test_a_retell_tool_keeps_its_envelope_and_its_line():
    from retell.types.llm_response import GeneralToolCustomTool

    definition = {
        "type": "custom",
        **ABOUT,
        "url": "https://shop.example/status",
        "headers": {"Authorization": f"Bearer {KEY}", "X-Who": "{{secrets.OURS}}"},
        "parameters": SCHEMA,
        "speak_during_execution": True,
        "execution_message_type": "static_text",
        "execution_message_description": "One moment.",
    }
    check_model(GeneralToolCustomTool, definition)
    draft = one({"general_tools": [{"type": "end_call", **ABOUT}, definition]}, OURS="private")
    assert draft.secrets == {"SHOP_TOKEN": KEY} and "secrets.OURS" not in repr(draft.source)
    body = {"name": "order_status", "args": {"order_id": "{order_id}"}}
    assert draft.source["http"]["body"] == body
    assert draft.source["progress_messages"] == {"before": [{"text": "One moment."}]}


@needs_spec("vapi")
def test_a_vapi_api_request_keeps_its_messages():
    definition = {
        "type": "apiRequest",
        **ABOUT,
        "url": "https://shop.example/orders/{{order_id}}?from={{customer.number}}",
        "method": "GET",
        "body": SCHEMA,
        "messages": [{"type": "request-failed", "content": "Sorry."}],
    }
    check_schema("vapi", "CreateApiRequestToolDTO", definition)
    source = one(definition).source
    assert source["http"]["url"] == "https://shop.example/orders/{order_id}"
    assert source["http"]["query"]["from"] == "{caller}"
    assert source["progress_messages"] == {"failure": [{"text": "Sorry."}]}


KEYS = """
    name description parameters properties items type enum required default $ref anyOf allOf
    url headers api_schema request_body_schema modelToolName dynamicParameters schema messages
    minimum pattern format function tools value const
""".split()  # noqa: SIM905
LEAVES = st.sampled_from(
    [None, True, 1, "", "a", "#", "{", "array", "integer", "https://a.example"]
)
JSON = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.dictionaries(st.sampled_from(KEYS), JSON, max_size=4), JSON)
def test_any_json_gives_a_draft_whose_parameters_build_or_a_refusal(entry, shape):
    try:
        drafts = import_tools(
            json.dumps({"name": "a", "parameters": {"properties": {"b": shape}}} | entry)
        )
    except RequestError as error:
        assert error.code == "not_imported"
    else:
        for draft in drafts:
            tool(draft.name, parameters=draft.source.get("parameters", {}))

"""The plain tool call, and the replies of the platforms that use it."""

import json

import pytest
from werkzeug.datastructures import Headers

from connector.platforms.auth import presents_token
from connector.platforms.flowbot import tool_response
from connector.platforms.plain import parse_plain
from connector.settings import MAX_ARGUMENT_BYTES
from tests.platforms.samples import answer, inbound, keyless, refused


def parse(*given, **options):
    return parse_plain(inbound(*given, **options), "book", "flowbot", "US")


@pytest.mark.parametrize(
    ("headers", "accepted"),
    [
        ({"Authorization": "Bearer new"}, True),
        ({"authorization": "bearer  old "}, True),
        ({"X-API-Key": "new"}, True),
        ({"Authorization": "Basic abc", "X-API-Key": "new"}, True),
        ({"Authorization": "Basic new"}, False),
        ({"Authorization": "Bearer "}, False),
        ({"X-API-Key": "old,new"}, False),
        ({}, False),
    ],
)
def test_a_token_is_read_from_either_header(headers, accepted):
    assert presents_token(Headers(headers), ("old", "new", "")) is accepted


@pytest.mark.parametrize("body", [{"a": 1}, [{"a": 1}], '{"a": 1}', '[{"a": 1}]'])
def test_wrapped_arguments_read_like_plain_ones(body):
    assert parse(body).arguments == {"a": 1}


@pytest.mark.parametrize("body", [b"", b" \r\n", b"null", b'""', b"{}"])
def test_an_empty_body_has_no_arguments(body):
    assert parse(body).arguments == {}


def test_a_form_carries_arguments_and_context():
    fields = {"tag": ["a", "b"], "call_id": "c1", "variables": '{"vip": true}', "confirmed": "Yes"}
    request = parse(b"tag=a&tag=b", fields=fields, is_form=True)
    assert (request.arguments, request.confirmed) == ({"tag": ["a", "b"]}, True)
    assert (request.call.id, request.call.variables) == ("c1", {"vip": True})


def test_json_sent_as_a_form_is_json_and_leaves_no_stray_field():
    body = '{"password": "hunter2"}'
    request = parse(body.encode(), fields={body: "", "user": "zoe"}, is_form=True)
    assert request.arguments == {"password": "hunter2", "user": "zoe"}


def test_the_body_wins_over_the_query():
    assert parse({"a": 1}, fields={"a": "2", "b": "3"}).arguments == {"a": 1, "b": "3"}


def test_headers_win_over_reserved_keys_unless_they_are_unexpanded():
    body = {"call_id": 7, "caller": "body", "variables": {"from": "body"}}
    names = ("X-Call-Id", "X-Caller", "X-Call-Variables")
    call = parse(body, dict(zip(names, ("c1", "header", '{"from": "header"}'), strict=True))).call
    assert (call.id, call.caller, call.variables) == ("c1", "header", {"from": "header"})
    call = parse(body, dict.fromkeys(names, "{{ call.value }}")).call
    assert (call.id, call.caller, call.variables) == ("7", "body", {"from": "body"})


def test_header_variables_are_utf8():
    value = json.dumps({"name": "Zoë 李"}, ensure_ascii=False).encode().decode("latin-1")
    assert parse({}, {"X-Call-Variables": value}).call.variables == {"name": "Zoë 李"}


@pytest.mark.parametrize("value", ["language=es", "[1, 2]", '{"a": "\xe9"}'])
def test_unreadable_variables_name_their_header(value):
    assert "X-Call-Variables" in refused(parse, {}, {"X-Call-Variables": value}).message


@pytest.mark.parametrize("call_id", [["a", "b"], True, "a\nb"])
def test_a_call_id_must_be_one_line_of_text(call_id):
    assert "call_id" in refused(parse, {"call_id": call_id}).message


@pytest.mark.parametrize("value", [False, "false", "no", "", 1, None, ["true"]])
def test_only_a_clear_yes_confirms(value):
    assert parse({"confirmed": value}).confirmed is False


@pytest.mark.parametrize(("sent", "read"), [("lead-7", "lead-7"), ("{{id}}", None), (" ", None)])
def test_an_unexpanded_idempotency_key_is_none(sent, read):
    assert parse({}, {"Idempotency-Key": sent}).idempotency_key == read


def test_a_form_has_the_same_size_limit():
    fields = {"text": "x" * MAX_ARGUMENT_BYTES}
    assert refused(lambda: parse(fields=fields, is_form=True)).status == 413


@pytest.mark.parametrize("reaction", ["speaks", "listens", "speaks-once"])
def test_flowbots_header_and_body_agree(reaction):
    reply = keyless("flowbot").render([(parse(), answer(reaction=reaction))])
    assert reply.headers == {
        "X-Connector-Status": "succeeded",
        "X-FlowbotAI-Agent-Reaction": reaction,
    }
    assert reply.body == {
        "responseType": "tool-response",
        "result": "It has shipped.",
        "agent_reaction": reaction,
    }


def test_a_tool_response_can_leave_out_what_is_carried_elsewhere():
    both = answer(say="Got it.", prompt="Offer a text.")
    assert tool_response(both, say=False)["result"].endswith(".\nInstructions: Offer a text.")
    assert tool_response(both, say=False, prompt=False)["result"] == "It has shipped."


def test_a_holding_answer_is_never_worded_into_silence():
    holding = answer("pending", "speaks-once", say="Still looking.")
    assert keyless("retell").render([(parse(), holding)]).body == {"result": holding.text}

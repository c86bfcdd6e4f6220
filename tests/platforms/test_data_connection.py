"""The handshake and frames of an Ultravox data connection."""

import json
import time

import pytest

from connector.model import RequestError
from connector.platforms.ultravox.data_connection import DataConnection, error_frame, result_frame
from connector.settings import MAX_ARGUMENT_BYTES
from tests.platforms.samples import TOKEN, answer, inbound, refused


@pytest.fixture
def name():
    return "ultravox"


@pytest.fixture
def connection(platform):
    return DataConnection(platform, inbound(headers={"Authorization": f"Bearer {TOKEN}"}))


def test_a_signed_handshake_fixes_the_call(platform, vendor):
    connection = DataConnection(platform, inbound(headers=vendor.handshake("c1")))
    connection.read('{"type": "call_started", "callId": "other"}')
    assert connection.read(vendor.invocation("book", {"call_id": "other"})).call.id == "c1"


def test_other_handshakes_are_refused_with_their_cause(platform, vendor):
    for headers, cause in [
        ({}, "missing"),
        ({**vendor.handshake("c1"), "X-Ultravox-Call-ID": "c2"}, "does not match"),
        (vendor.handshake("c1", at=time.time() - 600), "seconds old"),
    ]:
        assert cause in refused(DataConnection, platform, inbound(headers=headers)).message


def test_the_call_id_comes_from_its_start_or_else_the_parameters(connection, vendor):
    assert connection.read(vendor.invocation("book", {"call_id": "c1"})).call.id == "c1"
    assert connection.read('{"type": "call_started", "callId": "c2"}') is None
    assert connection.read(vendor.invocation("book", {})).call.id == "c2"


def test_an_invocation_is_answered_under_its_id(connection, vendor):
    request = connection.read(vendor.invocation("book", {"a": 1, "confirmed": True}, "i7"))
    assert (request.tool, request.arguments, request.confirmed) == ("book", {"a": 1}, True)
    assert json.loads(result_frame(request, answer(reaction="speaks-once", say="Done."))) == {
        "type": "data_connection_tool_result",
        "invocationId": "i7",
        "result": "It has shipped.\nSay: Done.",
        "responseType": "tool-response",
        "agentReaction": "speaks-once",
    }


@pytest.mark.parametrize("frame", [b"\x00\x01", '{"type": "state", "state": "thinking"}'])
def test_audio_and_other_messages_are_passed_over(connection, frame):
    assert connection.read(frame) is None


def test_a_bad_frame_is_answered_where_it_has_an_id(connection, vendor):
    assert refused(connection.read, "not JSON").frame is None
    error = refused(connection.read, vendor.invocation("book", {"a": "x" * MAX_ARGUMENT_BYTES}))
    assert (error.status, json.loads(error.frame)["errorType"]) == (413, "implementation-error")


def test_an_unknown_tool_is_undefined():
    frame = json.loads(error_frame("i7", RequestError(404, "unknown_tool", "No such tool.")))
    assert (frame["errorType"], frame["errorMessage"]) == ("undefined", "No such tool.")

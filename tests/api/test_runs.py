from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.deployment import new_call_id
from tests.support.hooks import listed, ok, refusal, save_tool, start_run, unique
from tests.support.upstream import Respond
from tests.support.waiting import until

BOOKING = {"party": "integer", "sms": "boolean", "note": {"required": False}}


def ids(host, **query):
    return [run["id"] for run in listed(host, "/runs", **query)]


@pytest.mark.parametrize(
    "untidy",
    [
        {"arguments": '{"party": "4", "sms": "false", "note": ""}'},
        {"arguments__party": "4", "arguments__sms": "no", "arguments": ""},
        {"arguments[party]": " 4 ", "arguments[sms]": "0", "arguments[extra]": "x"},
    ],
)
def test_a_form_runs_like_json(host, upstream, untidy):
    upstream.on("/", {"booking": 7})
    tool = save_tool(host, http=upstream.url, parameters=BOOKING)
    run = ok(host.api("POST", "/runs", data={"tool": tool, **untidy}), 202)
    host.finished(run["id"])
    assert upstream.log[0].json == {"party": 4, "sms": False}
    assert ok(host.api("GET", f"/runs/{run['id']}"))["result"] == {"booking": 7}


def test_wrong_arguments_run_nothing(host):
    tool = save_tool(host, zap={}, parameters=BOOKING)
    error = refusal(host.api("POST", "/runs", {"tool": tool, "arguments": {"party": 3.7}}), 422)
    assert "party" in error["message"] and "sms" in error["message"]
    assert ids(host, tool=tool) == []


def test_one_key_is_one_run_even_at_the_same_moment(host, upstream):
    upstream.on("/", {"booking": 7})
    tool = save_tool(host, http=upstream.url, parameters={"party": "integer"})
    body, key = {"tool": tool, "arguments": {"party": 2}}, {"Idempotency-Key": '{"lead": 1}'}
    host.api("GET", "/me")
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: host.api("POST", "/runs", body, key), range(8)))
    [run] = {ok(reply, 202)["id"] for reply in replies}
    host.finished(run)
    in_body = body | {"idempotency_key": key["Idempotency-Key"]}
    assert ok(host.api("POST", "/runs", in_body), 202)["id"] == run
    other = host.api("POST", "/runs", body | {"arguments": {"party": 3}}, key)
    assert refusal(other, 409)["code"] == "other_arguments"
    assert len(upstream.log) == 1


def test_an_unfilled_placeholder_is_no_key(host):
    body, key = (
        {"tool": save_tool(host, zap={}), "arguments": []},
        {"Idempotency-Key": "{{lead.id}}"},
    )
    first, second = (ok(host.api("POST", "/runs", body, key), 202)["id"] for _ in range(2))
    assert first != second


def test_an_unknown_run_is_settled_and_then_replayed_once(host, upstream):
    upstream.on("/", Respond(status=500), {"booking": 7})
    run = start_run(host, save_tool(host, http=upstream.url))
    assert host.finished(run).status == "unknown"
    assert refusal(host.api("POST", f"/runs/{run}/replay"), 409)["code"] == "not_failed"
    settled = ok(host.api("POST", f"/runs/{run}/settle", {"status": "Failed", "note": "No row."}))
    assert (settled["status"], settled["error"]) == ("failed", "No row.")
    refusal(host.api("POST", f"/runs/{run}/settle", {"status": "succeeded"}), 409)
    [again] = {ok(host.api("POST", f"/runs/{run}/replay"), 202)["id"] for _ in range(2)}
    assert host.finished(again).status == "succeeded"
    assert len(upstream.log) == 2


def test_runs_are_found_by_status_call_and_hearing(host, upstream):
    upstream.on("/", Respond(status=400), {"booking": 7})
    tool = save_tool(host, http=upstream.url, parameters={"party": "integer"}, deadline=20)
    call, other_call = new_call_id(), new_call_id()
    failed, succeeded, refused, elsewhere = (
        host.run(host.call(tool, {"party": party}, call_id)).id
        for party, call_id in ((1, call), (2, call), ("many", call), (3, other_call))
    )
    assert ids(host, tool=tool) == [elsewhere, succeeded, failed]
    assert ids(host, tool=tool, status="refused,failed") == [refused, failed]
    assert ids(host, tool=tool, status=["refused", "failed"]) == [refused, failed]
    assert ids(host, call_id=call) == [succeeded, failed]
    assert ids(host, call_id=host.run(failed).call, cursor=succeeded) == [failed]
    assert ids(host, call_id=unique("none")) == []
    until(lambda: ids(host, tool=tool, heard="true") == [elsewhere, succeeded, failed])
    assert ids(host, tool=tool, heard="false") == []

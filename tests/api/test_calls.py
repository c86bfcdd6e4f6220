import pytest
import requests

from tests.support.deployment import TOOL_TOKEN
from tests.support.hooks import listed, ok, refusal, save_tool, subscribe, unique, verified
from tests.support.vendors import AGENT_ID, OUR_NUMBER
from tests.support.waiting import until

ORDER = {"platform": "Vapi", "agent_id": AGENT_ID, "from": OUR_NUMBER, "calling_hours": "any"}


@pytest.fixture
def vapi(api_vendors):
    return api_vendors["vapi"]


def post(host, sent):
    return ok(requests.post(host.url + sent.path, data=sent.body, headers=sent.headers))


def test_agents_are_listed_by_platform(host):
    assert {agent["platform"] for agent in listed(host, "/agents")} == {"vapi", "flowbot"}
    assert AGENT_ID in [agent["id"] for agent in listed(host, "/agents", platform="vapi")]


def test_a_call_is_dialled_once_spoken_into_and_reported(host, vapi, upstream):
    upstream.on("/", "ok")
    reference, before = unique("lead"), len(vapi.dialled)
    form = ORDER | {"to": "(202) 555-0143", "reference": reference, "timezone": ""}
    form |= {"variables__name": "Zoë", "idempotency_key": f"Zoë {reference}"}
    [call] = {ok(host.api("POST", "/calls", data=form), 202)["id"] for _ in range(2)}
    until(lambda: ok(host.api("GET", f"/calls/{call}"))["platform_call_id"])
    [dialled] = vapi.dialled[before:]
    assert (dialled.person, dialled.variables["name"]) == ("+12025550143", "Zoë")

    ended = subscribe(host, f"{upstream.url}/events", None, ["call.ended"])
    back = ok(host.api("POST", f"/calls/{call}/callbacks", {"url": f"{upstream.url}/back"}), 201)
    post(host, vapi.start_event(dialled.answer()))
    ok(host.api("POST", f"/calls/{dialled.id}/messages", data={"text": "Paid.", "respond": "no"}))
    assert (vapi.pushed[-1].text, vapi.pushed[-1].respond) == ("Paid.", False)
    ok(host.api("POST", f"/calls/{call}/end"))
    for sent in vapi.end_events(dialled.finish(summary="Booked.")):
        post(host, sent)

    record = verified(until(lambda: upstream.received("/back"))[0], back["secret"])
    assert (record["outcome"], record["summary"]) == ("completed", "Booked.")
    event = verified(until(lambda: upstream.received("/events"))[0], ended["secret"])
    assert event["data"] == record == ok(host.api("GET", f"/calls/{call}"))
    assert listed(host, "/events", type="call.ended")[0] == event
    for query in ({"number": "202-555-0143"}, {"reference": reference}, {"q": dialled.id}):
        assert listed(host, "/calls", **query) == [record]
    late = host.api("POST", f"/calls/{call}/messages", {"text": "Too late."})
    assert refusal(late, 409)["code"] == "call_ended"
    ok(host.api("POST", f"/calls/{call}/callbacks", {"url": f"{upstream.url}/late"}), 201)
    assert until(lambda: upstream.received("/late"))[0].json == record
    ok(host.api("DELETE", f"/subscriptions/{ended['id']}"), 204)


def test_a_result_that_came_after_the_hang_up_is_listed_as_unheard(host, vapi, upstream):
    upstream.on("/", "Accepted")
    tool, call = save_tool(host, zap=upstream.url, deadline=0.1), vapi.add_call()
    post(host, vapi.tool_call(tool, {}, token=TOOL_TOKEN, call_id=call.id))
    for sent in vapi.end_events(call.finish()):
        post(host, sent)
    [request] = until(upstream.received)
    ok(host.api("POST", f"/runs/{request.json['run_id']}/answer", {"result": "Booked."}))
    [run] = until(lambda: listed(host, "/runs", tool=tool, heard="false"))
    assert (run["id"], run["heard"]) == (request.json["run_id"], False)
    assert listed(host, "/runs", tool=tool, heard="false", status="failed") == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"platform": "flowbot"}, "no known way"),
        ({"platform": "retell"}, "RETELL_API_KEY"),
        ({"to": "555-0142"}, "area code"),
        ({"calling_hour": "9-5"}, "calling_hour"),
        ({"agent_id": " "}, "agent_id"),
    ],
)
def test_a_call_that_cannot_work_is_refused_with_its_cause(host, change, words):
    reply = host.api("POST", "/calls", ORDER | {"to": "+12025550144"} | change)
    assert words in refusal(reply, 422)["message"]
    assert listed(host, "/calls", number="+12025550144") == []

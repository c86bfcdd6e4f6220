"""What a platform's users meet in a running deployment: recordings, batches and late analysis."""

import json

import pytest
import requests

from tests.calls.site import Site
from tests.console.visitors import Visitor
from tests.support.deployment import TOOL_TOKEN, new_call_id
from tests.support.upstream import Respond
from tests.support.vendors import CALLER
from tests.support.vendors.base import RECORDING
from tests.support.waiting import until

TOOLS = """
tools:
  greet:
    description: Greet someone.
    kind: lookup
    parameters: {name: string}
    reply: "Hello {name} at {caller}"
"""


@pytest.fixture(scope="module")
def site():
    with Site({"tools.yaml": TOOLS}, {"CONNECTOR_CALL_POLL_SECONDS": "0.5"}) as running:
        running.vendors["retell"].signs_urls = True
        yield running


def recorded(site, name):
    """A finished call at the vendor, and the link that its `call.ended` gave."""
    vendor = site.vendors[name]
    call = vendor.add_call().finish()
    site.report(*vendor.end_events(call))
    return call, site.ended(call.id)["recording_url"]


def click(link):
    return requests.get(link, allow_redirects=False, timeout=30)


@pytest.mark.parametrize("name", ["vapi", "retell"])
def test_a_recordings_link_leads_to_a_fresh_address_each_time(site, name):
    _, link = recorded(site, name)
    assert link.startswith(f"{site.deployment.url}/recordings/")
    first, second = click(link), click(link)
    assert (first.status_code, first.headers["Cache-Control"]) == (302, "no-store")
    assert first.headers["Location"].startswith(RECORDING)
    assert first.headers["Location"] != second.headers["Location"]


def test_a_link_opens_only_its_own_recording(site):
    (call, link), (other, _) = recorded(site, "vapi"), recorded(site, "vapi")
    asked = len(site.vendors["vapi"].log)
    for changed in (link.replace(call.id, other.id), link[:-1], link.replace("/vapi/", "/retell/")):
        assert click(changed).status_code == 404
    assert len(site.vendors["vapi"].log) == asked


@pytest.mark.parametrize(
    ("status", "shown", "words"),
    [(404, 404, "no longer has"), (401, 502, "VAPI_API_KEY"), (500, 502, "Try again")],
)
def test_a_recording_that_cannot_be_had_is_explained_in_words(site, status, shown, words):
    call, link = recorded(site, "vapi")
    site.vendors["vapi"].fail_next(call.id, Respond(status=status))
    reply = click(link)
    assert (reply.status_code, words in reply.text) == (shown, True)
    assert reply.headers["Content-Type"].startswith("text/plain")


def test_analysis_that_comes_after_vapis_report_is_in_call_ended(site, monkeypatch):
    vapi = site.vendors["vapi"]
    monkeypatch.setattr(vapi, "plans", {"artifactPlan": {"structuredOutputIds": ["3f1"]}})
    call = vapi.add_call().finish(summary=None)
    site.report(*vapi.end_events(call))
    call.summary = "They booked."
    until(lambda: site.known(call.id).summary)
    call.outputs = {"3f1": {"name": "day", "result": "Tuesday"}}
    ended = site.ended(call.id)
    assert (ended["summary"], ended["extracted"]) == ("They booked.", {"day": "Tuesday"})


@pytest.mark.parametrize("others", [0, 1])
def test_a_cut_off_entry_is_asked_for_again_and_the_others_run(site, others):
    vapi = site.vendors["vapi"]
    batch = [("greet", {"name": "Dana"})] * (1 + others)
    sent = vapi.batch(batch, token=TOOL_TOKEN, call_id=new_call_id())
    body = json.loads(sent.body)
    body["message"]["toolCallList"][0]["function"]["arguments"] = '{"name": "Da'
    sent.body = json.dumps(body).encode()
    reply = site.post(sent).json()
    cut, *whole = reply["results"]
    assert "Call this tool again" in vapi.told(reply)
    assert (cut["toolCallId"], "Nothing was done" in cut["error"]) == ("tool-call-1", True)
    assert [result["result"] for result in whole] == [f"Hello Dana at {CALLER}"] * others


@pytest.mark.parametrize("path", ["/tools/greet", "/stream/tools/greet"])
def test_a_tool_and_a_search_both_know_a_sip_caller_by_number(site, path):
    call_id = new_call_id()
    headers = {
        "X-API-Key": TOOL_TOKEN,
        "X-Call-Id": call_id,
        "X-Caller": "sip:2025550177@pbx.example",
    }
    reply = requests.post(
        site.deployment.url + path, json={"name": "Dana"}, headers=headers, timeout=30
    )
    assert "Hello Dana at +12025550177" in reply.text

    def found():
        return site.deployment.api("GET", "/calls?number=202-555-0177").json()["data"]

    until(lambda: call_id in [call["platform_call_id"] for call in found()])


def test_the_consoles_try_reads_a_caller_as_a_platform_does(site):
    owner = Visitor(site.deployment)
    owner.sign_in()
    form = {"argument.name": "Dana", "caller": "tel:202-555-0142", "mode": "real"}
    assert f"Hello Dana at {CALLER}" in owner.post("/tools/greet/try", form).text

"""Platform events: one start and one end a call, whatever comes twice, late or never."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from connector.settings import MAX_REQUEST_BYTES, MAX_TRANSCRIPT_BYTES
from tests.calls.site import DIALLERS
from tests.support.deployment import new_call_id
from tests.support.upstream import Respond
from tests.support.vendors import CALLER, OUR_NUMBER, Sent
from tests.support.waiting import until

SETTINGS = {
    "CONNECTOR_CALL_POLL_SECONDS": "0.2",
    "CONNECTOR_CALL_ANALYSIS_SECONDS": "3",
    "CONNECTOR_CALL_IDLE_SECONDS": "3",
}
TOOLS = {
    "tools.yaml": """
tools:
  hours: {description: Give the opening hours., kind: lookup, reply: Nine to five.}
  log_in:
    description: Log the caller in.
    kind: lookup
    reply: {customer: c-17}
    remember: {customer: customer}
  whose: {description: Say whose account it is., kind: lookup, reply: "It is {customer}."}
"""
}
REPORTERS = (*DIALLERS, "livehub")


def questions(vendor, call):
    return [request for request in vendor.log if request.path.endswith(call.id)]


@pytest.mark.parametrize("platform", REPORTERS)
def test_events_that_come_many_times_at_once_end_an_inbound_call_once(site, platform):
    vendor = site.vendors[platform]
    call = vendor.add_call().finish()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(site.report, vendor.end_events(call) * 3))
    data = site.ended(call.id)
    assert (data["platform"], data["outcome"]) == (platform, "completed")
    assert "Zoë" in data["transcript"]
    assert data["summary"] == (None if platform == "livehub" else "They booked.")
    assert data["duration_seconds"] == (
        None if platform == "livehub" else call.ended - call.started
    )
    if platform != "ultravox":  # It does not say who called.
        assert (data["from"], data["to"]) == (CALLER, OUR_NUMBER)
    assert len(site.delivered("call.started", call.id)) == 1


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
@pytest.mark.parametrize("platform", ["vapi", "retell"])
def test_the_order_of_events_does_not_change_the_outcome(site, platform, order):
    vendor = site.vendors[platform]
    call = vendor.add_call()
    events = [vendor.start_event(call), *vendor.end_events(call.finish(extracted={"seats": 2}))]
    site.report(*(events[index] for index in order for _ in range(2)))
    data = site.ended(call.id)
    assert (data["summary"], data["extracted"]) == ("They booked.", {"seats": 2})
    assert site.deployment.api("GET", f"/calls/{call.id}").json() == data
    assert len(site.delivered("call.started", call.id)) == 1


def test_a_call_ends_without_its_analysis_after_a_bounded_wait_and_takes_it_later(site):
    vendor = site.vendors["vapi"]
    call = vendor.add_call().finish(summary=None)
    site.report(vendor.end_events(call)[0])
    assert site.calls.require(call.id).status == "analysing"
    data = site.ended(call.id)
    assert (data["outcome"], data["summary"]) == ("completed", None)

    site.report(vendor.end_events(call.finish(summary="At last."))[1])

    assert site.calls.require(call.id).summary == "At last."
    assert site.ended(call.id) == data


@pytest.mark.parametrize("platform", DIALLERS)
def test_the_platform_is_asked_when_no_end_is_reported_and_the_zap_resumes(site, platform):
    call, theirs = site.dial(platform)
    resumed = site.await_outcome(call)
    theirs.answer()
    until(lambda: site.delivered("call.started", call.id))
    theirs.finish()
    [data] = until(resumed)
    assert (data["outcome"], data["summary"]) == ("completed", "They booked.")
    assert site.ended(call.id) == data


def test_a_long_call_is_asked_about_less_and_less_often_and_is_not_closed_as_idle(site):
    vendor = site.vendors["vapi"]
    call = vendor.add_call()
    site.report(vendor.start_event(call))
    until(lambda: len(questions(vendor, call)) == 5)
    times = [request.at for request in questions(vendor, call)]
    assert times[4] - times[3] >= 1.9
    assert site.calls.require(call.id).status == "in_progress"


def test_a_call_that_the_platform_will_not_tell_of_ends_as_unknown(site):
    vendor = site.vendors["vapi"]
    call, theirs = site.dial()
    vendor.on(f"/call/{theirs.id}", Respond(status=500))
    data = site.ended(call.id)
    assert (data["outcome"], data["end_reason"]) == ("unknown", "idle")
    assert len(questions(vendor, theirs)) >= 2


def test_calls_that_cannot_be_asked_about_are_closed_once_idle(site):
    reported = site.vendors["livehub"].add_call()
    site.report(site.vendors["livehub"].start_event(reported))
    quiet, talkative = new_call_id(), new_call_id()
    site.use_tool("flowbot", quiet, "hours")

    def quiet_one_has_ended():
        site.use_tool("flowbot", talkative, "hours")
        return site.delivered("call.ended", quiet)

    until(quiet_one_has_ended, interval=0.3)
    assert site.calls.require(talkative).status == "in_progress"
    for call_id in (reported.id, quiet, talkative):
        data = site.ended(call_id)
        assert (data["outcome"], data["end_reason"], data["from"]) == ("unknown", "idle", CALLER)
        assert data["duration_seconds"] is None
        assert len(site.delivered("call.started", call_id)) == 1


def test_a_call_that_was_closed_as_idle_still_works_if_it_goes_on(site):
    call_id = new_call_id()
    site.use_tool("flowbot", call_id, "hours")
    data = site.ended(call_id)
    site.use_tool("flowbot", call_id, "log_in")
    assert "It is c-17." in site.use_tool("flowbot", call_id, "whose")[0]
    assert site.ended(call_id) == data


def test_a_long_transcript_is_cut_and_sensitive_fields_are_masked(site):
    vendor = site.vendors["vapi"]
    call = vendor.add_call(variables={"access_token": "tok-51830-abc"})
    call.finish(summary="Used tok-51830-abc.", extracted={"pin": "90417", "plan": "gold"})
    call.turns = (("user", "My pin is 90417."), ("agent", "é" * 500_000))
    site.report(*vendor.end_events(call))
    data = site.ended(call.id)
    assert data["transcript"].startswith("user: My pin is ***.\nagent: éé")
    assert MAX_TRANSCRIPT_BYTES - 20 < len(data["transcript"].encode()) <= MAX_TRANSCRIPT_BYTES
    assert (data["summary"], data["extracted"]) == ("Used ***.", {"pin": "***", "plan": "gold"})
    assert site.holds("tok-51830-abc") == site.holds(vendor.control_url(call.id)) == []


@pytest.mark.parametrize("platform", REPORTERS)
def test_an_event_that_fails_a_check_is_refused_and_the_log_says_which(site, platform):
    vendor = site.vendors[platform]
    call = vendor.add_call().finish()
    good = vendor.end_events(call)[-1]
    faulty = [Sent(good.path, {}, good.body), vendor.end_events(call, secret="another")[-1]]
    if platform not in ("vapi", "livehub"):  # Theirs carry a token, and no time.
        faulty.append(vendor.end_events(call, at=time.time() - 3600)[-1])

    assert [site.post(sent).status_code for sent in faulty] == [401] * len(faulty)

    causes = {entry["cause"] for entry in site.deployment.logged("request.refused")[-len(faulty) :]}
    assert len(causes) == len(faulty)
    assert site.find(call.id) == []


def test_a_signed_event_that_is_ten_minutes_old_is_refused(site):
    vendor = site.vendors["retell"]
    reply = site.post(vendor.start_event(vendor.add_call(), at=time.time() - 600))
    assert reply.status_code == 401
    assert (
        site.deployment.logged("request.refused")[-1]["cause"] == reply.json()["error"]["message"]
    )


@pytest.mark.parametrize("platform", REPORTERS)
def test_an_unknown_type_of_event_is_acknowledged_and_ignored(site, platform):
    body = {"event": "novel", "type": "novel", "message": {"type": "novel"}}
    reply = site.post(site.vendors[platform].event(body))
    assert (reply.status_code, reply.json()) == (200, {"status": "ignored"})


def test_an_oversized_event_and_a_platform_without_events_are_refused(site):
    huge = site.vendors["vapi"].event({"padding": "x" * MAX_REQUEST_BYTES})
    assert site.post(huge).status_code == 413
    reply = site.post(site.vendors["flowbot"].event({}))
    assert (reply.status_code, reply.json()["error"]["code"]) == (422, "unsupported")


def test_an_event_gets_503_while_redis_is_down_and_counts_when_it_is_sent_again(site):
    vendor = site.vendors["livehub"]
    call = vendor.add_call().finish()
    [event] = vendor.end_events(call)
    site.deployment.redis.kill()
    try:
        assert site.post(event).status_code == 503
    finally:
        site.deployment.redis.start()
        site.host.store.check()  # This process has yet to notice that its connection is gone.
    site.report(event)
    assert site.ended(call.id)["outcome"] == "completed"

"""Starting a call: once, within calling hours, and with a true outcome whatever the vendor does."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from connector.model import RequestError
from tests.calls.site import DIALLERS
from tests.support.upstream import Respond
from tests.support.vendors import AGENT_ID, CALLER, OUR_NUMBER
from tests.support.waiting import until

SETTINGS = {"CONNECTOR_UNKNOWN_DIAL_SECONDS": "3"}
TOOLS = {
    "tools.yaml": """
tools:
  account:
    description: Look up the account.
    kind: lookup
    http: {method: GET, url: "UPSTREAM/account/{customer}", query: {code: "{pin}"}}
  greet:
    description: Greet the customer.
    kind: lookup
    reply: "Hello {customer}."
"""
}
PUBLIC_KEYS = (
    "id platform platform_call_id agent_id reference status direction from to created_at "
    "scheduled_for started_at ended_at duration_seconds outcome end_reason summary transcript "
    "recording_url extracted variables runs warnings"
)


def hours_from_now(first, last):
    now = datetime.now(UTC)
    return "-".join(f"{now + timedelta(hours=hours):%H:%M}" for hours in (first, last))


def dial_run(site, call):
    return site.deployment.run(call.runs[0])


@pytest.mark.parametrize("platform", DIALLERS)
def test_a_dialled_call_ends_in_the_same_flat_record_on_every_platform(site, platform):
    vendor = site.vendors[platform]
    variables = {"name": "Zoë", "seats": 3}
    call, theirs = site.dial(platform, to="(202) 555-0142", variables=variables, reference="lead 7")
    assert (call.status, call.platform_call_id) == ("dialling", theirs.id)
    assert (theirs.person, theirs.variables["name"]) == (CALLER, "Zoë")
    resumed = site.await_outcome(call)

    site.report(*vendor.end_events(theirs.finish(extracted={"interested": True})))

    data = site.ended(call.id)
    assert list(data) == PUBLIC_KEYS.split()
    assert data == data | {
        "platform": platform,
        "platform_call_id": theirs.id,
        "agent_id": AGENT_ID,
        "reference": "lead 7",
        "status": "ended",
        "direction": "outbound",
        "from": OUR_NUMBER,
        "to": CALLER,
        "outcome": "completed",
        "summary": "They booked.",
        "duration_seconds": theirs.ended - theirs.started,
        "extracted": {} if platform == "ultravox" else {"interested": True},
        "variables": variables,
        "runs": list(call.runs),
    }
    assert "Hi, it's Zoë." in data["transcript"]
    assert until(resumed) == [data] == until(site.await_outcome(call))
    assert len(site.delivered("call.started", call.id)) == 1


@pytest.mark.parametrize("outcome", ["no_answer", "busy", "failed"])
@pytest.mark.parametrize("platform", DIALLERS)
def test_a_call_that_nobody_picks_up_ends_without_starting(site, platform, outcome):
    call, theirs = site.dial(platform)
    site.report(*site.vendors[platform].end_events(theirs.finish(outcome)))
    data = site.ended(call.id)
    assert (data["outcome"], data["started_at"], data["duration_seconds"]) == (outcome, None, None)
    assert site.delivered("call.started", call.id) == []


def test_replays_of_one_key_give_one_call_and_one_dial(site):
    key = uuid.uuid4().hex
    with ThreadPoolExecutor(8) as pool:
        calls = list(pool.map(lambda _: site.start(idempotency_key=key), range(8)))
    [theirs] = until(lambda: site.placed(calls[0]))
    site.report(*site.vendors["vapi"].end_events(theirs.finish()))
    site.ended(calls[0].id)

    later = site.start(to="202-555-0142", variables={"sent": "later"}, idempotency_key=key)

    assert {call.id for call in calls} == {later.id}
    assert (later.outcome, len(later.runs), site.placed(later)) == ("completed", 1, [theirs])
    [stored] = [name for name in site.holds(later.id) if "idempotency" in name]
    assert site.redis.ttl(stored) > 47 * 3600


def test_a_replay_after_a_lost_reply_from_redis_gives_the_call_that_was_stored(site, monkeypatch):
    key, store = uuid.uuid4().hex, site.host.store
    script = store.script

    def twice_then_crash(name, arguments):
        script(name, arguments)
        script(name, arguments)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(store, "script", twice_then_crash)
        site.start(idempotency_key=key, reference=key)

    call, _ = site.dial(idempotency_key=key, reference=key)
    assert [(found.id, len(found.runs)) for found in site.find(key)] == [(call.id, 1)]


def test_a_key_that_is_reused_for_another_number_is_refused(site):
    call, _ = site.dial(idempotency_key="lead-9")
    with pytest.raises(RequestError, match=call.id) as refusal:
        site.start(to="+12025550143", idempotency_key="lead-9")
    assert refusal.value.status == 409


def test_the_vendors_retry_after_is_honoured(site):
    vendor = site.vendors["retell"]
    vendor.fail_next("create-phone-call", Respond(status=429, headers={"Retry-After": "1"}))
    site.dial("retell")
    refused, accepted = vendor.received("/v2/create-phone-call")[-2:]
    assert accepted.at - refused.at >= 1


def test_a_refused_dial_ends_the_call_as_failed_in_the_vendors_words(site):
    site.vendors["vapi"].fail_next("/call", Respond({"message": "No credit."}, 402))
    call = site.start()
    data = site.ended(call.id)
    assert (data["outcome"], dial_run(site, call).status) == ("failed", "failed")
    assert "No credit." in data["end_reason"]


def test_an_unknown_dial_is_not_repeated_and_the_vendors_event_settles_it(site):
    vendor = site.vendors["vapi"]
    vendor.fail_next("/call", Respond(status=502), after_doing_it=True)
    call = site.start()
    assert site.deployment.finished(call.runs[0]).status == "unknown"
    [theirs] = site.placed(call)

    site.report(vendor.start_event(theirs), *vendor.end_events(theirs.finish()))

    assert site.ended(call.id)["outcome"] == "completed"
    assert (dial_run(site, call).status, site.placed(call)) == ("succeeded", [theirs])


def test_an_unknown_dial_ends_as_unknown_and_a_late_report_mends_the_record_quietly(site):
    vendor = site.vendors["vapi"]
    vendor.fail_next("/call", Respond(drop=True), after_doing_it=True)
    call = site.start()
    data = site.ended(call.id)
    assert (data["outcome"], data["end_reason"]) == ("unknown", "dial_unconfirmed")

    [theirs] = site.placed(call)
    site.report(*vendor.end_events(theirs.finish()))

    assert site.ended(call.id) == data
    assert site.calls.require(theirs.id).outcome == "completed"
    assert dial_run(site, call).status == "succeeded"


def test_a_worker_that_is_killed_while_dialling_does_not_dial_again(site):
    gate = threading.Event()
    site.vendors["vapi"].fail_next("/call", Respond(gate=gate), after_doing_it=True)
    call = site.start()
    until(lambda: site.placed(call))
    site.deployment.worker.kill()
    gate.set()
    site.deployment.worker.start()
    assert site.deployment.finished(call.runs[0], timeout=40).status == "unknown"
    assert site.ended(call.id)["outcome"] == "unknown"
    assert len(site.placed(call)) == 1


@pytest.mark.parametrize(("platform", "outcome"), [("retell", "completed"), ("elevenlabs", "busy")])
def test_requests_that_outrun_the_dials_reply_join_the_same_call(site, platform, outcome):
    """ElevenLabs' report of a busy line does not echo our id."""
    vendor, gate = site.vendors[platform], threading.Event()

    def slowly(request):
        reply = vendor.dispatch(request)
        if request.path.endswith("-call"):
            gate.wait(30)
        return reply

    vendor.on("/", slowly)
    try:
        call = site.start(platform)
        [theirs] = until(lambda: site.placed(call))
        if outcome == "completed":
            site.use_tool(platform, theirs.id, "greet", variables={"customer": "Ada"})
            site.known(theirs.id)
        site.report(*vendor.end_events(theirs.finish(outcome)))
    finally:
        gate.set()
        vendor.on("/", vendor.serve_api)

    assert site.deployment.finished(call.runs[0]).status == "succeeded"
    data = site.ended(theirs.id)
    assert (data["id"], data["outcome"]) == (call.id, outcome)
    assert len(data["runs"]) == (2 if outcome == "completed" else 1)
    assert {site.calls.require(run.call).id for run in site.host.history.of_call(call.id)} == {
        call.id
    }
    assert [found.id for found in site.find(theirs.id)] == [call.id]
    assert len(site.delivered("call.started", theirs.id)) == (outcome == "completed")


def test_a_call_outside_calling_hours_is_held_and_can_be_cancelled(site):
    call = site.start(calling_hours=hours_from_now(2, 4), timezone="UTC")
    assert call.status == "scheduled"
    assert 3600 < (call.scheduled - call.created) / 1000 <= 7200
    with pytest.raises(RequestError, match="scheduled"):
        site.calls.send_message(call.id, "Hello")

    cancelled = site.calls.end(call.id)

    assert (cancelled.status, cancelled.outcome) == ("ended", "failed")
    assert site.ended(call.id)["end_reason"] == "cancelled"
    assert site.calls.end(call.id) == cancelled
    assert (dial_run(site, call).status, site.placed(call)) == ("failed", [])


def test_calling_hours_are_checked_again_just_before_dialling(site, monkeypatch):
    """The call was due when it was accepted, but the worker comes to it after hours."""
    with monkeypatch.context() as patch:
        patch.setattr("connector.calls.orders.Order.due", lambda order, now: now)
        call = site.start(calling_hours=hours_from_now(-3, -1), timezone="UTC")
    until(lambda: site.calls.require(call.id).scheduled)
    held = site.calls.require(call.id)
    assert (held.status, site.placed(call)) == ("scheduled", [])
    assert 20 * 3600 < (held.scheduled - held.created) / 1000 <= 21 * 3600
    assert site.deployment.run(call.runs[0]).due >= held.scheduled - 1
    assert site.calls.end(call.id).end_reason == "cancelled"


def test_a_held_call_is_dialled_when_its_hours_begin(site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("connector.calls.orders.Order.due", lambda _, now: now + timedelta(seconds=1))
        call, _ = site.dial()
    assert dial_run(site, call).started >= call.scheduled - 1
    assert call.status == "dialling"


@pytest.mark.parametrize("platform", ["ultravox", "elevenlabs"])
def test_dial_variables_reach_tools_and_their_secrets_are_not_kept(site, platform):
    pin = f"pin{uuid.uuid4().hex}"
    call, theirs = site.dial(platform, variables={"customer": "c-17", "pin": pin})
    assert (theirs.variables["pin"], call.variables["pin"]) == (pin, "***")

    site.use_tool(platform, theirs.id, "account")

    assert site.upstream.received("/account/c-17")[-1].query == {"code": [pin]}
    assert site.calls.require(call.id).status == "in_progress"
    theirs.finish().turns = (("agent", f"Your code is {pin}."),)
    site.report(*site.vendors[platform].end_events(theirs))
    assert site.ended(call.id)["transcript"] == "Agent: Your code is ***."
    assert site.holds(pin) == []
    assert pin not in site.deployment.log.read_text()


@pytest.mark.parametrize("platform", DIALLERS)
def test_dial_variables_reach_a_reply_tool(site, platform):
    _, theirs = site.dial(platform, variables={"customer": "Ada"})
    sent = theirs.variables if platform in ("vapi", "retell") else None
    assert "Hello Ada." in site.use_tool(platform, theirs.id, "greet", variables=sent)[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"platform": "flowbot"}, "FlowbotAI has no known way to start a call"),
        ({"platform": "skype"}, "There is no platform 'skype'"),
        ({"to": "555-0142"}, "area code"),
        ({"to": ""}, "not a whole phone number"),
        ({"to": "202 555 home"}, "not a whole phone number"),
        ({"from_": " "}, "needs `from`"),
        ({"calling_hours": "9-5"}, "morning or evening"),
        ({"timezone": "Chicago"}, "IANA"),
        ({"to": "+18005550142", "calling_hours": "09:00-10:00"}, "never holds in all"),
        ({"variables": {"notes": "x" * 300_000}}, "256 KiB"),
        ({"reference": "x" * 300}, "`reference` is over"),
    ],
)
def test_a_call_that_could_not_work_is_refused_and_nothing_is_stored(site, options, cause):
    before = site.redis.zcard("vc:calls")
    with pytest.raises(RequestError, match=cause) as refusal:
        site.start(**options)
    assert (refusal.value.status, site.redis.zcard("vc:calls")) == (422, before)

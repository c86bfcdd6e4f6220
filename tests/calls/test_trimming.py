"""Calls under a history so small that everything which may be trimmed is, at once."""

import uuid

from connector.redis import keys
from tests.calls.site import Site
from tests.support.deployment import new_call_id
from tests.support.waiting import until

SETTINGS = {"CONNECTOR_HISTORY_MB": "0.0001", "CONNECTOR_CALL_IDLE_SECONDS": "3"}
TOOLS = {"tools.yaml": "tools: {hours: {description: Give the hours., kind: lookup, reply: Nine.}}"}


def trimmed(site):
    until(lambda: not site.redis.exists(keys.HISTORY))


def test_an_open_call_outlasts_history_and_a_late_repeat_does_not_end_it_again(site):
    vendor = site.vendors["vapi"]
    call, theirs = site.dial(reference="lead 3")
    site.use_tool("vapi", theirs.id, "hours")
    until(lambda: len(site.calls.require(call.id).runs) == 2)
    trimmed(site)
    assert site.calls.require(call.id).reference == "lead 3"

    events = vendor.end_events(theirs.finish())
    site.report(*events)
    data = site.ended(theirs.id)
    until(lambda: not site.calls.find(call.id))

    assert [site.post(sent).json()["status"] for sent in events] == ["ignored", "ignored"]
    site.use_tool("vapi", theirs.id, "hours")
    site.report(*events)
    assert site.ended(theirs.id) == data
    assert len(site.delivered("call.started", theirs.id)) == 1


def test_a_replay_finds_its_call_after_that_has_left_history(site):
    key = uuid.uuid4().hex
    call, theirs = site.dial(idempotency_key=key)
    site.report(*site.vendors["vapi"].end_events(theirs.finish()))
    until(lambda: call.id not in [listed.id for listed in site.calls.page().items])

    again = site.start(idempotency_key=key)

    assert (again.id, again.summary, again.transcript) == (call.id, "They booked.", None)
    assert site.placed(call) == [theirs]
    assert until(site.await_outcome(again))[0]["outcome"] == "completed"


def test_a_call_known_only_from_its_tools_is_kept_until_its_subscriber_is_told(site):
    call_id = new_call_id()
    site.use_tool("flowbot", call_id, "hours")
    assert site.ended(call_id)["end_reason"] == "idle"


def test_a_call_with_only_a_callback_waiting_is_kept_until_it_ends():
    with Site(TOOLS, SETTINGS | {"CONNECTOR_HISTORY_MB": "0.01"}) as site:
        site.host.subscriptions.delete(site.subscription.id)
        awaited, other = new_call_id(), new_call_id()
        site.use_tool("flowbot", awaited, "hours")
        resumed = site.await_outcome(site.known(awaited))
        for call_id in (other, *(new_call_id() for _ in range(10))):
            site.use_tool("flowbot", call_id, "hours")
        site.known(call_id)
        until(lambda: not site.calls.find(other))
        assert [data["platform_call_id"] for data in until(resumed)] == [awaited]


def test_calls_of_every_kind_leave_nothing_behind_that_does_not_expire(site):
    inbound = site.vendors["livehub"].add_call().finish()
    site.report(*site.vendors["livehub"].end_events(inbound))
    dialled, theirs = site.dial("ultravox", reference="r", variables={"pin": "4821"})
    site.report(*site.vendors["ultravox"].end_events(theirs.finish()))
    site.ended(dialled.id)
    site.host.subscriptions.delete(site.subscription.id)
    for _ in range(20):
        site.use_tool("flowbot", new_call_id(), "hours")

    def lasting():
        patterns = ("call*", "ledger*", "memory*", "run*", "idempotency*", "timers", "payload*")
        found = {key for pattern in patterns for key in site.redis.keys(keys.PREFIX + pattern)}
        return {key for key in found if site.redis.ttl(key) == -1} - {keys.CALLS_SWEPT}

    until(lambda: not lasting())
    trimmed(site)
    assert site.redis.get(keys.HISTORY_BYTES) == "0"

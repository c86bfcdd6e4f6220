"""Held calls wait for a line, and a full platform costs no lead."""

from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest

from connector.calls.orders import Order
from connector.model import RequestError
from connector.workspaces.profile import PlatformKeys
from tests.calls.exchange import Exchange
from tests.support.upstream import Respond
from tests.support.vendors import AGENT_ID, CALLER, OUR_NUMBER
from tests.support.waiting import until

SETTINGS = {"RETELL_MAX_CALLS": "5", "VAPI_MAX_CALLS": "1"}


def numbers(count):
    return [f"+1202556{index:04}" for index in range(count)]


def held_until(moment):
    """A call that is started meanwhile is held, however slowly the test gets to it."""
    a_moment = timedelta(milliseconds=50)
    return mock.patch.object(Order, "due", lambda _, now: max(moment, now + a_moment))


def outcomes(site, calls):
    for call in calls:
        until(lambda call=call: site.calls.require(call.id).status == "ended", timeout=120)
    return {site.calls.require(call.id).outcome for call in calls}


def held_call(site, calls=None):
    """A call that has been held, and now waits for a line."""
    calls = calls or site.calls
    options = {"from_": OUR_NUMBER, "calling_hours": "any"}
    with held_until(datetime.now(UTC)):
        call = calls.start("vapi", AGENT_ID, CALLER, **options)
    until(lambda: any(call.id in name for name in waiting(site)))
    return call


def waiting(site):
    queues = site.redis.keys("vc:line-queue:*")
    return [name for queue in queues for name in site.redis.zrange(queue, 0, -1)]


def hang_up(site, call):
    [theirs] = until(lambda: site.placed(call))
    site.report(*site.vendors["vapi"].end_events(theirs.finish()))


def test_leads_that_were_held_until_morning_are_all_rung_and_leave_lines_free(site):
    morning = datetime.now(UTC) + timedelta(seconds=1)
    with Exchange(site.vendors["retell"], site.deployment.url, lines=10) as exchange:
        with held_until(morning):
            calls = [site.start("retell", to) for to in numbers(30)]
        assert outcomes(site, calls) == {"completed"}
    assert sorted(exchange.rung) == numbers(30)
    assert min(exchange.rung_at.values()) >= morning.timestamp()
    assert (exchange.most_live <= 5, exchange.turned_away) == (True, 0)


@pytest.mark.parametrize(
    "when_full",
    [Respond(status=429), Respond({"message": "Concurrency limit reached."}, 400)],
    ids=("429", "400"),
)
def test_a_platform_that_is_full_is_waited_for(site, when_full):
    with Exchange(site.vendors["retell"], site.deployment.url, lines=0) as exchange:
        exchange.when_full = when_full
        calls = [site.start("retell", to) for to in numbers(3)]
        until(lambda: exchange.turned_away >= 6)
        exchange.lines = 3
        assert outcomes(site, calls) == {"completed"}
    assert sorted(exchange.rung) == numbers(3)
    assert {site.deployment.run(call.runs[0]).attempts for call in calls} == {1}


def test_a_call_for_now_goes_at_once_and_held_ones_follow_in_order(site):
    live = [site.dial()[0], site.dial()[0]]
    first, cancelled, last = (held_call(site) for _ in range(3))
    assert site.calls.require(first.id).status == "scheduled"
    assert site.calls.end(cancelled.id).end_reason == "cancelled"

    for call in live:
        assert site.placed(first) == []
        hang_up(site, call)
    until(lambda: site.placed(first))
    assert site.placed(last) == []
    hang_up(site, first)
    hang_up(site, last)
    assert site.placed(cancelled) == []


def test_an_inbound_call_takes_a_line(site):
    vendor = site.vendors["vapi"]
    theirs = vendor.add_call()
    site.report(vendor.start_event(theirs))
    call = held_call(site)
    site.report(*vendor.end_events(theirs.finish()))
    hang_up(site, call)


def test_workspaces_with_one_key_share_its_lines_and_a_removed_one_frees_its_own(site):
    process = site.deployment.process
    keys = {"vapi": PlatformKeys(site.vendors["vapi"].api_key)}
    process.hosts.registry.add("acme", accounts=keys)
    acme = process.host("acme").calls
    ours, _ = site.dial()

    theirs = held_call(site, acme)
    hang_up(site, ours)
    until(lambda: site.placed(theirs))
    again = held_call(site)
    process.hosts.registry.remove("acme")

    until(lambda: site.placed(again), timeout=60)
    hang_up(site, again)


@pytest.mark.parametrize(
    ("written", "options", "clock"),
    [
        ("T14:30Z", {}, "14:30"),
        ("T14:30:00-05:00", {}, "19:30"),
        (" 14:30", {"timezone": "Asia/Tokyo"}, "05:30"),
        (" 14:30", {"to": "+81312345678"}, "05:30"),
        ("", {"timezone": "Asia/Kolkata", "calling_hours": "10:00-11:00"}, "04:30"),
    ],
)
def test_a_call_is_held_until_the_time_to_call_at(site, written, options, clock):
    day = datetime.now(UTC).date() + timedelta(days=5)
    call = site.start(call_at=f"{day}{written}", **options)
    due = datetime.fromtimestamp(call.scheduled / 1000, UTC)
    assert (call.status, f"{due:%F %H:%M}") == ("scheduled", f"{day} {clock}")
    site.calls.end(call.id)


@pytest.mark.parametrize("written", ["3/4 at 5", "9999-01-01", "0001-01-01T00:00+14:00"])
def test_a_time_to_call_at_that_is_unclear_or_far_off_is_refused(site, written):
    with pytest.raises(RequestError, match="call_at"):
        site.start(call_at=written)

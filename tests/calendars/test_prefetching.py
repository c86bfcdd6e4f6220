"""Busy times are fetched when a call begins, and offers then ask no provider."""

import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import pytest

from connector.redis import keys
from connector.tools.tool import Origin
from connector.workspaces.definitions import TOOL, Key
from tests.calendars.diary import clocks
from tests.support.hooks import unique
from tests.support.replies import data, result, status
from tests.support.upstream import Respond
from tests.support.waiting import until


@pytest.fixture(params=["google", "microsoft"])
def provider(request):
    return request.param


def requests_for(diary):
    """Apart from those for a list's later pages."""
    ours = (each for each in list(diary.mock.log) if diary.address in unquote(each.path))
    return [each for each in ours if not {"pageToken", "$skip"} & each.query.keys()]


def desk_for_new_call(diary):
    host = diary.client.host
    calendar = host.library.get(Key("calendar", diary.name))
    return host.calendars.desk(calendar, call_id=unique("call"))


def let_a_minute_pass(store):
    for key in store.command("KEYS", store.key(keys.BUSY_TIMES, "*")):
        if store.command("TYPE", key) == "hash":
            store.command("HINCRBY", key, "fetched", -60_000)
        else:
            store.command("DECRBY", key, 60_000)


def begin_call(diary):
    """A caller whose call the host has heard of, once its busy times are stored."""
    caller = diary.caller()
    caller.gets("my_bookings")
    until(desk_for_new_call(diary).prefetched.get)
    return caller


def first_time(caller, days=0):
    return clocks(caller.gets("find_slots", day=caller.diary.at("09:00", days).date())["times"])[0]


def test_offers_ask_no_provider_and_a_booking_only_checks_and_writes(diary):
    diary.put(diary.at("09:00", 30), diary.at("10:00", 30))
    dana = begin_call(diary)
    before = len(requests_for(diary))

    assert (first_time(dana), first_time(dana, 30)) == ("09:00", "10:00")
    dana.books(diary.at("09:00"))

    assert [each.method for each in requests_for(diary)[before:]] == ["GET", "POST"]


def test_our_own_changes_correct_what_was_fetched(diary):
    lee = diary.caller()
    first = {"start": diary.at("09:00").isoformat(), "name": "Lee", "phone": lee.number}
    assert diary.api("POST", "/bookings", first).status_code == 201
    dana = begin_call(diary)
    assert first_time(dana) == "09:30"

    lee.confirms("move", start=diary.at("09:00"), new_start=diary.at("09:00", 1))
    assert (first_time(dana), first_time(dana, 1)) == ("09:00", "09:30")
    lee.confirms("cancel", start=diary.at("09:00", 1))
    assert first_time(dana, 1) == "09:00"


def test_an_event_that_came_later_is_not_booked_over_or_offered_again(diary):
    dana = begin_call(diary)
    diary.put(diary.at("09:00"), diary.at("12:00"))

    assert diary.free()[0] == "12:00"  # Staff always see the provider's own times.
    assert "at 12 PM, " in result(dana.book(diary.at("09:00")))
    assert (first_time(dana), diary.bookings()) == ("12:00", [])


def test_calls_that_begin_together_share_one_fetch(diary):
    gate = threading.Event()
    diary.meddle(lambda request, carry_out: gate.wait(10) and carry_out())
    desks = [desk_for_new_call(diary) for _ in range(10)]

    with ThreadPoolExecutor(10) as pool:
        fetches = [pool.submit(desk.prefetch) for desk in desks]
        until(lambda: sum(each.done() for each in fetches) == 9)
        gate.set()

    assert len(requests_for(diary)) == 1
    assert all(desk.prefetched.get() for desk in desks)


def test_a_call_fetches_once_and_waits_for_no_later_calls_fetch(diary):
    earlier, later, gate = desk_for_new_call(diary), desk_for_new_call(diary), threading.Event()
    earlier.prefetch()
    let_a_minute_pass(diary.client.host.store)

    earlier.prefetch()  # As another process does when it first hears of the call.
    assert len(requests_for(diary)) == 1

    asked = threading.Event()
    diary.meddle(lambda request, carry_out: asked.set() or (gate.wait(30) and carry_out()))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(later.prefetch)
        until(asked.is_set)
        has_times = [desk.prefetched.get(0) is not None for desk in (earlier, later)]
        gate.set()
    assert has_times == [True, False]


def test_with_prefetch_off_every_offer_asks_the_provider(make, provider):
    diary = make(provider, prefetch=False)
    dana = diary.caller()
    assert first_time(dana) == "09:00"

    diary.put(diary.at("09:00"), diary.at("12:00"))

    assert (first_time(dana), len(requests_for(diary))) == ("12:00", 2)


def test_a_failed_fetch_leaves_nothing_to_offer_from(diary):
    diary.meddle(lambda request, carry_out: Respond({}, 403))

    assert status(diary.caller().ask("find_slots")) == "failed"


def test_a_cached_tool_does_not_give_one_caller_anothers_bookings(deployment, make):
    diary, name = make(), unique("mine")
    tool = {"description": "List.", "cache": 60, "steps": [{"tool": f"{diary.name}_my_bookings"}]}
    deployment.host.library.save(Key(TOOL, name), tool, Origin.CONSOLE, "a test")
    dana, lee = diary.caller(), diary.caller()
    dana.books(diary.at("10:00"))

    found = [data(deployment.call(name, headers={"X-Caller": c.number})) for c in (dana, lee)]

    assert [len(each["bookings"]) for each in found] == [1, 0]

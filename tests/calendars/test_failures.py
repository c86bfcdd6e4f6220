"""What callers are told, and what stays held, when Google or Microsoft misbehaves."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.calendars.contracts import check_google, check_graph
from tests.calendars.diary import Diary, connect
from tests.support.deployment import Workspace
from tests.support.hooks import ok, unique
from tests.support.replies import result, run_id, status
from tests.support.upstream import Respond
from tests.support.waiting import until

DROPPED = Respond(drop=True)


@pytest.fixture(params=["google", "microsoft"])
def provider(request):
    return request.param


def on(method, reply, *, carried_out=False, times=99):
    """Meddles with so many requests of one method."""
    left = iter(range(times))

    def meddle(request, carry_out):
        if request.method != method or next(left, None) is None:
            return carry_out()
        if carried_out:
            carry_out()
        return reply

    return meddle


@pytest.mark.parametrize(
    "reply",
    [Respond({}, 404), Respond({}, 503), Respond({}), Respond("<html>Sign in</html>")],
    ids=["missing", "down", "empty", "page"],
)
def test_a_calendar_that_cannot_be_read_is_never_free(diary, reply):
    diary.meddle(on("GET", reply))

    assert status(diary.caller().ask("find_slots")) == "failed"
    assert status(diary.caller().book(diary.at("10:00"))) == "failed"
    assert diary.bookings() == []

    diary.meddle(None)
    diary.caller().books(diary.at("10:00"))  # The failure held nothing.


def test_a_tentative_event_is_busy(diary):
    diary.put(diary.at("09:00"), diary.at("12:00"), state="tentative")

    assert diary.free()[0] == "12:00"


def test_a_throttled_write_is_tried_again(diary):
    diary.meddle(on("POST", diary.mock.throttled, times=1))

    diary.caller().books(diary.at("10:00"))

    assert diary.starts() == [diary.at("10:00")]


def test_a_lost_reply_is_found_out_and_nothing_is_done_twice(diary):
    dana = diary.caller()

    diary.meddle(on("POST", DROPPED, carried_out=True))
    code = dana.books(diary.at("10:00"))["code"]
    assert diary.starts() == [diary.at("10:00")]

    diary.meddle(on("PATCH", DROPPED, carried_out=True))
    moved = dana.confirms("move", start=diary.at("10:00"), new_start=diary.at("14:00"), code=code)
    assert (status(moved), diary.starts()) == ("succeeded", [diary.at("14:00")])

    diary.meddle(on("DELETE", DROPPED, carried_out=True))
    assert status(dana.confirms("cancel", start=diary.at("14:00"))) == "succeeded"
    assert diary.bookings() == []


def test_a_write_that_is_not_listed_yet_is_neither_doubled_nor_booked_over(diary):
    drop_once = on("POST", DROPPED, carried_out=True, times=1)
    nothing = Respond({"kind": "calendar#events", "value": []})
    diary.meddle(
        lambda request, carry_out: nothing if request.query else drop_once(request, carry_out)
    )

    diary.caller().books(diary.at("10:00"))

    assert status(diary.caller().book(diary.at("10:15"))) == "failed"
    assert diary.starts() == [diary.at("10:00")]


def test_an_unknown_booking_holds_only_its_own_time_until_it_is_settled(diary):
    diary.meddle(on("POST", DROPPED))
    unknown = diary.caller().book(diary.at("10:00"))
    diary.meddle(None)

    assert status(unknown) == "unknown"
    assert "10:00" not in diary.free()
    assert status(diary.caller().book(diary.at("10:15"))) == "failed"
    diary.caller().books(diary.at("10:30"))

    ok(diary.client.api("POST", f"/runs/{run_id(unknown)}/settle", {"status": "failed"}))
    diary.caller().books(diary.at("10:00"))


def test_a_move_that_the_provider_refuses_keeps_the_old_time_and_frees_the_new(diary):
    dana = diary.caller()
    dana.books(diary.at("10:00"))
    diary.meddle(on("PATCH", Respond({}, 403)))

    reply = dana.confirms("move", start=diary.at("10:00"), new_start=diary.at("14:00"))

    assert (status(reply), diary.starts()) == ("failed", [diary.at("10:00")])
    diary.caller().books(diary.at("14:00"))


def test_one_booking_is_not_moved_twice_at_once(diary):
    dana, gate, arrived = diary.caller(), threading.Event(), threading.Event()
    dana.books(diary.at("10:00"))

    def slowly(request, carry_out):
        if request.method == "PATCH":
            arrived.set()
            gate.wait(20)
        return carry_out()

    def move(clock):
        caller = diary.caller(dana.number)
        return caller.confirms("move", start=diary.at("10:00"), new_start=diary.at(clock))

    diary.meddle(slowly)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(move, "14:00")
        until(arrived.is_set)
        second = move("15:00")
        gate.set()

    assert "Another change to that booking" in result(second)
    assert (status(first.result()), diary.starts()) == ("succeeded", [diary.at("14:00")])


def test_two_workspaces_on_one_calendar_respect_each_others_holds(deployment, diary, provider):
    other = Workspace(deployment, unique("w").replace("_", "-"), {})
    connect(other, {provider: diary.mock})
    theirs = Diary(other, provider, diary.mock, address=diary.address)
    diary.meddle(on("POST", DROPPED))
    assert status(diary.caller().book(diary.at("10:00"))) == "unknown"
    diary.meddle(None)

    assert status(theirs.caller().book(theirs.at("10:00"))) == "failed"
    theirs.caller().books(theirs.at("11:00"))


@pytest.mark.parametrize(
    ("check", "contract", "event"),
    [
        (check_google, {"$ref": "Event"}, {"start": {"datetime": "2027-03-09T10:00:00Z"}}),
        (check_google, {"$ref": "Event"}, {"start": {"dateTime": "2027-03-09T10:00:00"}}),
        (check_google, {"$ref": "Event"}, {"transparency": "free"}),
        (check_graph, "Event", {"summary": "Dana"}),
        (check_graph, "Event", {"showAs": "transparent"}),
        (check_graph, "Event", {"body": {"content": 1}}),
    ],
)
def test_the_contracts_refuse_what_the_vendors_do_not_have(check, contract, event):
    with pytest.raises((AssertionError, KeyError)):
        check(contract, event)

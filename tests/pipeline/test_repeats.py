import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from tests.support.deployment import new_call_id
from tests.support.replies import data, result, run_id, status
from tests.support.upstream import Respond
from tests.support.waiting import until


@pytest.fixture
def bookings(route):
    numbers = count(1)
    return route(lambda request: {"confirmation": next(numbers)})


def test_repeat_of_a_finished_booking_returns_the_first_confirmation(host, bookings, call_id):
    first = host.call("book", bookings.arguments(party=4), call_id)
    again = host.call("book", bookings.arguments(party="4", extra="x"), call_id)

    assert data(first) == data(again) == {"confirmation": 1}
    assert run_id(first) == run_id(again)
    assert "already done" in result(again)
    assert "Say:" in result(first)
    assert "Say:" not in result(again)


def test_the_same_booking_at_once_on_two_web_processes_is_made_once(host, route, call_id):
    upstream = route(Respond({"confirmation": 1}, delay=0.2))
    with ThreadPoolExecutor(16) as pool:
        replies = list(
            pool.map(lambda _: host.call("book", upstream.arguments(), call_id), range(16))
        )

    assert [data(reply) for reply in replies] == [{"confirmation": 1}] * 16
    assert len(upstream.received) == 1


def test_other_arguments_or_another_call_make_their_own_booking(host, bookings, call_id):
    replies = [
        host.call("book", bookings.arguments(), call_id),
        host.call("book", bookings.arguments(party=6), call_id),
        host.call("book", bookings.arguments(), new_call_id()),
    ]

    assert [data(reply)["confirmation"] for reply in replies] == [1, 2, 3]


def test_a_relative_time_said_twice_is_one_booking(host, bookings, call_id):
    host.call("book", bookings.arguments(when="in 20 minutes"), call_id)
    second = int(time.time())
    until(lambda: time.time() > second + 1)

    assert data(host.call("book", bookings.arguments(when="in 20 minutes"), call_id)) == {
        "confirmation": 1
    }


def test_same_when_names_the_arguments_that_count(host, bookings, call_id):
    host.call("book_by_key", bookings.arguments(note="window"), call_id)
    host.call("book_by_key", bookings.arguments(note="a window seat"), call_id)

    assert len(bookings.received) == 1


def test_book_cancel_book_asks_and_then_books_once(host, bookings, call_id):
    host.call("book", bookings.arguments(), call_id)
    host.call("cancel", bookings.arguments(), call_id)

    asked = host.call("book", bookings.arguments(), call_id)
    confirmed = [host.call("book", bookings.arguments(confirmed=True), call_id) for _ in range(2)]

    assert status(asked) == "needs_confirmation"
    assert [data(reply) for reply in confirmed] == [{"confirmation": 3}] * 2


def test_a_cancellation_that_failed_raises_no_doubt(host, bookings, route, call_id):
    host.call("book", bookings.arguments(), call_id)
    host.call("cancel", route(Respond(status=400)).arguments(), call_id)

    assert data(host.call("book", bookings.arguments(), call_id)) == {"confirmation": 1}


@pytest.mark.parametrize("with_call_id", [True, False])
def test_confirmed_counts_only_after_the_host_has_asked(host, bookings, with_call_id):
    call_id = new_call_id() if with_call_id else None
    too_soon = host.call("pay", bookings.arguments(confirmed=True), call_id)
    other = host.call("pay", bookings.arguments(party=9, confirmed=True), call_id)
    assert (status(too_soon), status(other)) == ("needs_confirmation",) * 2
    assert bookings.received == []

    replies = [host.call("pay", bookings.arguments(confirmed=True), call_id) for _ in range(4)]

    assert status(replies[0]) == "succeeded"
    assert [request.json for request in bookings.received] == [bookings.arguments(party=2)]


def test_a_reworded_action_is_doubted_while_the_first_is_pending(host, route, call_id):
    gate = threading.Event()
    upstream = route(Respond({"confirmation": 1}, gate=gate))
    first = host.call("slow_book", upstream.arguments(note="window"), call_id)
    reworded = host.call("slow_book", upstream.arguments(note="by the window"), call_id)
    gate.set()

    assert (status(first), status(reworded)) == ("pending", "needs_confirmation")
    host.finished(first)
    assert len(upstream.received) == 1


def test_an_unknown_action_is_never_run_again_even_if_confirmed(host, route, call_id):
    upstream = route(Respond(status=500), {"confirmation": 1})
    host.call("book", upstream.arguments(), call_id)

    again = [host.call("book", upstream.arguments(confirmed=True), call_id) for _ in range(2)]
    reworded = host.call("book", upstream.arguments(note="again"), call_id)

    assert [status(reply) for reply in again] == ["unknown"] * 2
    assert status(reworded) == "needs_confirmation"
    assert len(upstream.received) == 1


def test_a_failed_action_may_run_again(host, route, call_id):
    upstream = route(Respond(status=409), {"confirmation": 1})
    failed = host.call("book", upstream.arguments(), call_id)
    again = host.call("book", upstream.arguments(), call_id)

    assert (status(failed), status(again)) == ("failed", "succeeded")
    assert host.run(failed).replaced_by == run_id(again)


def test_rerun_never_is_once_a_call_and_rerun_always_is_every_time(host, bookings, call_id):
    once = [host.call("book_once", bookings.arguments(party=size), call_id) for size in (2, 2, 3)]
    always = [host.call("book_always", bookings.arguments(), call_id) for _ in range(2)]

    assert [status(reply) for reply in once] == ["succeeded", "succeeded", "invalid"]
    assert [data(reply)["confirmation"] for reply in always] == [2, 3]


def test_a_lookup_that_was_heard_runs_anew(host, bookings, call_id):
    first = host.call("order_status", bookings.arguments(), call_id)
    host.finished(first)

    assert data(host.call("order_status", bookings.arguments(), call_id)) == {"confirmation": 2}


def test_two_background_requests_that_differ_both_run(host, route, call_id):
    gate = threading.Event()
    upstream = route(Respond({}, gate=gate))
    replies = [host.call("report", upstream.arguments(note=note), call_id) for note in "aba"]
    gate.set()

    assert [status(reply) for reply in replies] == ["accepted"] * 3
    assert run_id(replies[0]) == run_id(replies[2]) != run_id(replies[1])


def test_an_idempotency_key_makes_a_retry_the_same_even_with_no_call_id(host, bookings):
    key = {"Idempotency-Key": uuid.uuid4().hex}
    replies = [host.call("book", bookings.arguments(party=2), headers=key) for _ in range(2)]

    assert [data(reply) for reply in replies] == [{"confirmation": 1}] * 2


@pytest.mark.parametrize(
    "requests",
    [[("A", 2), ("B", 3)], [("A", 2), ("B", 2)], [("A", 2), ("A", 3)], [(None, 2), (None, 3)]],
    ids=["other calls", "other calls, same arguments", "one call", "no call id"],
)
def test_an_idempotency_key_never_matches_another_call_or_other_arguments(
    host, bookings, call_id, requests
):
    replies = [
        host.call(
            "book",
            bookings.arguments(party=party),
            call and call_id + call,
            {"Idempotency-Key": "1"},
        )
        for call, party in requests
    ]

    assert [data(reply) for reply in replies] == [{"confirmation": 1}, {"confirmation": 2}]


@pytest.mark.parametrize("no_id", [None, "{{call_id}}"])
def test_callers_with_no_call_id_never_hear_each_others_result(host, route, no_id):
    upstream = route({"confirmation": "FIRST"}, {"confirmation": "SECOND"})
    first = host.call("book", upstream.arguments(), no_id)
    second = host.call("book", upstream.arguments(), no_id)

    assert status(second) == "needs_confirmation"
    assert "FIRST" not in second.text
    assert run_id(first) not in second.text
    assert data(host.call("book", upstream.arguments(confirmed=True), no_id)) == {
        "confirmation": "SECOND"
    }


@pytest.mark.parametrize("tool", ["book_once", "balance"])
def test_a_rule_that_needs_a_call_refuses_without_a_call_id(host, bookings, tool):
    reply = host.call(tool, bookings.arguments())

    assert status(reply) == "invalid"
    assert "X-Call-Id" in host.run(reply).outcome.detail
    assert bookings.received == []


def test_a_tool_called_in_a_loop_writes_once_and_then_says_stop(host, bookings, call_id):
    replies = [host.call("book", bookings.arguments(), call_id) for _ in range(300)]

    assert [status(reply) for reply in replies] == ["succeeded"] * 200 + ["invalid"] * 100
    assert "Stop calling tools" in result(replies[-1])
    assert len(bookings.received) == 1


def test_a_lookup_called_in_a_loop_is_stopped_too(host, call_id):
    for _ in range(200):
        assert status(host.call("greet", {"name": "x"}, call_id)) == "succeeded"

    until(lambda: "Stop calling" in result(host.call("greet", {"name": "x"}, call_id)))

import threading

import pytest

from tests.support.replies import data, result, status
from tests.support.upstream import Respond
from tests.support.waiting import until


@pytest.mark.parametrize(
    ("upstream_reply", "expected"),
    [
        (Respond(status=409), "failed"),
        (Respond({"ok": False}), "failed"),
        (Respond(status=500), "unknown"),
        (Respond("Accepted"), "unknown"),
        (Respond(drop=True), "unknown"),
    ],
)
def test_an_action_is_failed_only_when_it_surely_did_nothing(host, route, upstream_reply, expected):
    upstream = route(upstream_reply)
    reply = host.call("book", upstream.arguments())

    assert status(reply) == expected
    assert "You're booked" not in result(reply)
    assert len(upstream.received) == 1


def test_a_mapped_error_is_told_in_its_own_words(host, route):
    reply = host.call("book", route(Respond(status=409)).arguments())

    assert result(reply).splitlines()[0] == "That slot has gone."


def test_a_tool_error_is_spoken_and_any_other_exception_is_not(host):
    polite, crash = (host.call("refuse", {"how": how}) for how in ("politely", "badly"))

    assert (status(polite), result(polite).splitlines()[0]) == ("failed", "The office is closed.")
    assert status(crash) == "unknown"
    assert "db.internal" not in result(crash)
    assert "KeyError" in host.run(crash).outcome.detail


def test_a_429_is_retried_when_the_upstream_says(host, route):
    upstream = route(Respond(status=429, headers={"Retry-After": 1}), {"confirmation": "B-2"})
    reply = host.call("book", upstream.arguments())

    first, second = upstream.received
    assert data(reply) == {"confirmation": "B-2"}
    assert second.at - first.at >= 1
    assert host.run(reply).attempts == 2


def test_a_lookup_that_is_told_to_wait_is_finished_by_the_worker(host, route):
    upstream = route(Respond(status=503, headers={"Retry-After": 1}), {"eta": "Friday"})

    assert data(host.call("order_status", upstream.arguments())) == {"eta": "Friday"}


def test_an_idempotent_action_is_retried_under_one_key(host, route):
    upstream = route(Respond(status=500), Respond(drop=True), {"confirmation": "B-3"})
    reply = host.call("idempotent_book", upstream.arguments())

    assert status(reply) == "succeeded"
    assert [request.headers["Idempotency-Key"] for request in upstream.received] == [
        reply.headers["X-Connector-Run-Id"]
    ] * 3


def test_a_refusal_after_an_unclear_attempt_is_unknown(host, route):
    upstream = route(Respond(status=500), Respond(status=409))

    assert status(host.call("idempotent_book", upstream.arguments())) == "unknown"


def test_an_action_that_times_out_is_unknown(host, route):
    gate = threading.Event()
    reply = host.call("short_lived_book", route(Respond(gate=gate)).arguments())
    gate.set()

    assert status(reply) == "unknown"


def test_a_true_outcome_that_comes_late_settles_an_unknown_run(host, call_id):
    reply = host.call("overrun", {}, call_id)

    assert status(reply) == "unknown"
    until(lambda: host.run(reply).status == "succeeded")
    assert result(host.call("overrun", {}, call_id)).splitlines()[0] == "ticket 7"


@pytest.mark.parametrize(
    ("where", "expected"), [("result", "succeeded"), ("error", "failed"), ("exception", "unknown")]
)
def test_text_that_utf8_cannot_hold_does_not_stop_a_run_from_ending(host, where, expected):
    assert status(host.call("half_an_emoji", {"where": where})) == expected


def test_a_reply_with_half_an_emoji_is_still_read_as_json(host, route):
    declined = route(Respond(b'{"ok": false, "note": "cut \\ud83d"}'))
    booked = route(Respond(b'{"note": "cut \\ud83d"}'))

    assert status(host.call("book", declined.arguments())) == "failed"
    assert data(host.call("book", booked.arguments())) == {"note": "cut ?"}

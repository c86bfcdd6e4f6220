import threading

import pytest
import requests

from tests.support.deployment import new_call_id
from tests.support.replies import data, reaction, result, run_id, status
from tests.support.upstream import Respond
from tests.support.waiting import until


@pytest.fixture
def gate():
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def slow(route, gate):
    return route(Respond({"eta": "Friday"}, gate=gate))


def check_status(host, reply, call_id):
    return host.call("check_status", {"reference": run_id(reply)}, call_id)


def unheard_events(host, reply):
    return [kind for kind in host.events_of(run_id(reply)) if kind == "run.unheard"]


def test_at_the_deadline_the_agent_is_told_to_hold_and_the_work_goes_on(host, slow, gate, call_id):
    reply = host.call("slow_lookup", slow.arguments(), call_id)

    assert (status(reply), reaction(reply)) == ("pending", "speaks")
    assert "Say: Still looking." in result(reply)
    assert run_id(reply) in result(reply)
    gate.set()
    assert host.finished(reply).outcome.data == {"eta": "Friday"}


def test_a_lookup_that_is_stored_late_keeps_its_first_attempt_and_its_retries(host, route, call_id):
    busy_once = route(Respond({"error": "Busy."}, 503), {"eta": "Friday"})

    run = host.finished(host.call("slow_lookup", busy_once.arguments(), call_id))

    assert (run.outcome.data, run.attempts, len(busy_once.received)) == ({"eta": "Friday"}, 2, 2)


@pytest.mark.parametrize("tool", ["slow_lookup", "slow_book"])
def test_repeats_join_the_run_in_flight_and_then_claim_its_result(host, slow, gate, call_id, tool):
    replies = [host.call(tool, slow.arguments(), call_id) for _ in range(5)]
    assert {(status(reply), run_id(reply)) for reply in replies} == {
        ("pending", run_id(replies[0]))
    }
    gate.set()
    until(lambda: host.run(replies[0]).heard == "no")

    claimed = host.call(tool, slow.arguments(), call_id)

    assert data(claimed) == {"eta": "Friday"}
    assert "already done" not in result(claimed)
    assert len(slow.received) == 1
    assert host.run(claimed).heard == "repeat"


def test_a_repeat_just_after_the_end_still_gets_the_result_nobody_heard(host, slow, gate, call_id):
    first = host.call("slow_lookup", slow.arguments(), call_id)
    gate.set()
    host.finished(first)

    assert run_id(host.call("slow_lookup", slow.arguments(), call_id)) == run_id(first)


@pytest.mark.parametrize("with_call_id", [True, False])
def test_check_status_fetches_a_late_result(host, slow, gate, with_call_id):
    call_id = new_call_id() if with_call_id else None
    held = host.call("slow_lookup", slow.arguments(), call_id)
    assert status(check_status(host, held, call_id)) == "pending"
    gate.set()

    fetched = check_status(host, held, call_id)

    assert result(fetched) == '{"eta":"Friday"}\nSay: Found it.'
    until(lambda: host.run(held).heard == "check_status")
    assert unheard_events(host, held) == []


def test_check_status_gives_nothing_to_another_call_or_for_a_guess(host, route, call_id):
    booked = host.call("book", route().arguments(), call_id)

    assert status(check_status(host, booked, new_call_id())) == "invalid"
    assert status(host.call("check_status", {"reference": "run_1"}, call_id)) == "invalid"


def test_a_result_that_nobody_fetches_is_reported_unheard_once(host, slow, gate, call_id):
    held = host.call("slow_book", slow.arguments(), call_id)
    gate.set()

    until(lambda: host.run(held).was_heard is False)
    assert len(unheard_events(host, held)) == 1


def test_a_reply_to_a_platform_that_stopped_waiting_is_not_heard(host, slow, gate, call_id):
    with pytest.raises(requests.Timeout):
        host.call("book", slow.arguments(), call_id, timeout=0.3)
    [request] = until(lambda: slow.received)
    gate.set()

    until(lambda: host.run(request.headers["Idempotency-Key"]).was_heard is False)


def test_a_background_tool_is_accepted_at_once_and_finishes_later(host, slow, gate, call_id):
    reply = host.call("report", slow.arguments(), call_id)

    assert (status(reply), reaction(reply)) == ("accepted", "listens")
    assert "Say:" not in result(reply)
    gate.set()
    assert host.finished(reply).was_heard is None
    fetched = check_status(host, reply, call_id)
    assert (result(fetched), reaction(fetched)) == ('{"eta":"Friday"}', "speaks")


def test_a_background_failure_is_reported_unheard(host, route, call_id):
    reply = host.call("report", route(Respond(status=400)).arguments(), call_id)

    until(lambda: unheard_events(host, reply))

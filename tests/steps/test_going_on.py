"""A run that stopped goes on without acting on a check that has gone stale."""

import pytest

from connector.redis import keys
from tests.support.deployment import new_call_id
from tests.support.hooks import ok
from tests.support.upstream import Respond
from tests.support.waiting import until


@pytest.fixture
def job(job):
    """Its chair is taken once a booking has been accepted."""
    job.booked = []
    job.on("free", lambda request: {"taken": bool(job.booked)})
    job.book = lambda request: job.booked.append(request.json) or {"id": "B1"}
    job.on("book", job.book)
    job.system.on(f"/{job.call_id}/free", lambda request: {"taken": bool(job.booked)})
    return job


def test_a_repeat_does_not_take_a_slot_that_another_caller_has_taken_since(job):
    job.on("book", Respond(status=400), job.book)
    assert job.ask("visit") == "partial"
    assert job.ask("visit", new_call_id()) == "succeeded"

    for _ in range(2):
        assert job.ask("visit") == "partial"
        assert "That time is taken." in job.reply.text
    assert len(job.booked) == 1

    job.booked.clear()
    assert job.ask("visit") == "succeeded"
    assert (len(job.booked), len(job.received("lead"))) == (1, 2)


def test_a_run_is_not_stopped_by_its_own_booking(job):
    job.on("mail", Respond(status=400), Respond(status=400), {"id": 1})
    assert job.ask("visit") == "partial"
    assert job.ask("visit", new_call_id()) == "failed"

    assert [job.ask("visit"), job.ask("visit")] == ["partial", "succeeded"]
    assert len(job.booked) == 1


def test_a_run_knows_its_own_booking_for_as_long_as_it_can_go_on(host, job):
    def marks():
        names = redis.keys(f"{keys.LOCK_STOPPED}*")
        return [redis.pttl(name) for name in names if redis.get(name) == job.run_id]

    redis = host.redis.client
    job.on("mail", Respond(status=400))
    assert job.ask("visit") == "partial"
    assert marks() == [-1], "It has no expiry."
    [line] = until(lambda: [e for e in host.logged("run.ended") if e["run_id"] == job.run_id])
    assert line["status"] == "partial"

    ok(job.post("dismiss"))
    assert marks() == []


@pytest.mark.parametrize("way", ["replay", "settle"])
def test_a_slot_that_was_taken_in_the_other_system_is_checked_again(host, job, way):
    if way == "replay":
        job.on("book", Respond(status=400), job.book)
    else:
        job.on("contact", Respond(drop=True))
    job.ask("unlocked_visit", start="9:00")
    job.booked.append("by the front desk")

    later = job.post("replay") if way == "replay" else job.post("settle", status="succeeded")

    run = host.finished(later.json()["id"])
    assert (run.status, job.booked) == ("partial", ["by the front desk"])
    assert run.outcome.error.endswith("That time is taken.")


def test_a_zap_is_not_sent_without_the_result_of_a_settled_action(job):
    job.on("book", Respond(drop=True))
    assert job.ask("book_and_text") == "unknown"

    ok(job.post("settle", status="succeeded"))

    assert (job.ends(), job.paths) == ("partial", ["book"])
    assert "`booking` gave no result" in job.run.outcome.detail

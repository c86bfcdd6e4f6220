"""The judge notices each way in which a promise can be broken."""

import json

import pytest

from connector.events.event import Event
from connector.model import Kind, RunStatus
from connector.runs.record import Run
from tests.drill import judge
from tests.drill.agents import Told
from tests.drill.bookings import Arrival
from tests.drill.plan import PROMPT, Action, Behaviour

BOOKED = Arrival("run_1", PROMPT, 1, "booking-1")
REFUSED = Arrival("run_1", Behaviour("429", books=False, status=429), 1, None)
DROPPED = Arrival("run_1", Behaviour("drop", books=False, status=None), 1, None)
BOOKED_BY_ANOTHER = Arrival("run_2", PROMPT, 1, "booking-2")


def kinds(arrivals, status, told, tool="live"):
    outcome = json.dumps({"data": {"confirmation": "booking-1"}})
    run = Run("run_1", tool, Kind.ACTION, RunStatus(status), 0, "{}", outcome, finished=2000)
    action = Action("a", tool, by_key=False, repeats=(), behaviours=())
    answer = Told("a", 2, told, "run_1", "booking-1")
    return {kind for kind, _ in judge.judge([action], {"a": arrivals}, {run.id: run}, [answer], [])}


@pytest.mark.parametrize(
    ("arrivals", "status", "told", "found"),
    [
        ([REFUSED, BOOKED], "succeeded", "succeeded", set()),
        ([DROPPED], "unknown", "pending", set()),
        ([BOOKED, BOOKED], "succeeded", "pending", {judge.DUPLICATE, judge.WRONG_STATUS}),
        ([DROPPED, BOOKED], "succeeded", "succeeded", {judge.UNSAFE_RETRY}),
        ([], "queued", "accepted", {judge.LOST}),
        ([BOOKED_BY_ANOTHER], "failed", "pending", {judge.LOST}),
        ([], "succeeded", "pending", {judge.WRONG_STATUS}),
        ([DROPPED], "failed", "pending", {judge.WRONG_STATUS}),
        ([BOOKED], "unknown", "pending", {judge.WRONG_STATUS}),
        ([BOOKED], "succeeded", "failed", {judge.CONTRADICTED}),
        ([REFUSED], "failed", "succeeded", {judge.CONTRADICTED}),
        ([REFUSED], "failed", "HTTP 500", {judge.CONTRADICTED}),
    ],
)
def test_each_broken_promise_is_named(arrivals, status, told, found):
    assert kinds(arrivals, status, told) == found


def test_an_idempotent_action_may_come_again_only_under_its_key():
    assert kinds([DROPPED, BOOKED], "succeeded", "pending", "live_idempotent") == set()
    found = kinds([DROPPED, BOOKED_BY_ANOTHER], "unknown", "pending", "live_idempotent")
    assert judge.UNSAFE_RETRY in found


@pytest.mark.parametrize(
    ("copies", "types", "is_wrong"),
    [
        (1, ["run.succeeded"], False),
        (1, ["run.unknown", "run.unheard", "run.succeeded", "run.unheard"], False),
        (2, ["run.succeeded"], True),
        (1, [], True),
        (1, ["run.unknown"], True),
        (1, ["run.succeeded", "run.unheard", "run.succeeded"], True),
        (1, ["run.succeeded", "run.unheard", "run.unheard"], True),
    ],
)
def test_a_run_or_an_event_that_is_missing_or_stored_twice_is_named(copies, types, is_wrong):
    run = Run("run_1", "live", Kind.ACTION, RunStatus.SUCCEEDED, 0, "{}")
    events = [Event.of(kind, time, run.id) for time, kind in enumerate(types)]
    assert bool(list(judge.judge_history([run] * copies, events))) == is_wrong

"""The judge of actions in steps notices each way in which a promise can be broken."""

import json

import pytest

from connector.model import Kind, RunStatus
from connector.runs.record import Run
from tests.drill import judge, stepped
from tests.drill.bookings import Arrival
from tests.drill.plan import PROMPT, Action, Behaviour

REPLIES = {
    "done": PROMPT,
    "refused": Behaviour("409", books=False, status=409),
    "dropped": Behaviour("drop", books=False, status=None),
}


def kinds(*stories):
    """Each story is a run on the same chair: its status, its start, and what each step met."""
    names = [f"run_{number}" for number in range(len(stories))]
    desk = stepped.Desk([Action(name, stepped.TOOL, False, (), (), "1") for name in names])
    runs = {}
    for name, (status, start, *steps) in zip(names, stories, strict=True):
        request = json.dumps({"platform": "flowbot", "arguments": {"reference": name}})
        fields = (RunStatus(status), 0, request, "{}")
        runs[name] = Run(name, stepped.TOOL, Kind.ACTION, *fields, finished=2000)
        for offset, (step, replies) in enumerate(zip(stepped.STEPS, steps, strict=False)):
            for reply in replies.split():
                desk.log[name][step].append(Arrival(name, REPLIES[reply], start + offset, step))
    return {kind for kind, _ in stepped.audit(desk, runs, [], [])[1]}


@pytest.mark.parametrize(
    ("story", "found"),
    [
        (("succeeded", 0, "done", "refused done", "done"), set()),
        (("partial", 0, "done", "refused"), set()),
        (("unknown", 0, "done", "dropped"), set()),
        (("succeeded", 0, "done done", "done", "done"), {judge.DUPLICATE}),
        (("unknown", 0, "done", "dropped done", "done"), {judge.DUPLICATE}),
        (("partial", 0, "refused", "done"), {judge.UNSAFE_RETRY}),
        (("succeeded", 0, "done", "done"), {judge.WRONG_STATUS}),
        (("failed", 0, "done", "refused"), {judge.WRONG_STATUS}),
        (("partial", 0, "done", "dropped"), {judge.WRONG_STATUS}),
        (("unknown", 0, "done", "refused"), {judge.WRONG_STATUS}),
        (("queued", 0, "done"), {judge.LOST}),
    ],
)
def test_each_broken_promise_is_named(story, found):
    assert kinds(story) == found


@pytest.mark.parametrize(("second_starts", "found"), [(1.5, {stepped.OVERLAP}), (2.5, set())])
def test_two_holders_of_one_lock_are_named(second_starts, found):
    steps = ("done", "done", "done")
    assert kinds(("succeeded", 0, *steps), ("succeeded", second_starts, *steps)) == found

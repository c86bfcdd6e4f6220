"""A lookup that keeps failing is answered at once, until a probe succeeds."""

from dataclasses import replace

import pytest

from connector.model import Outcome, RunStatus, new_id
from connector.runs.breaker import OPENS_AFTER, PROBE_EVERY, Breaker
from connector.settings import Settings
from connector.tools.definition.building import build_tool
from connector.tools.tool import Origin

FINE = Outcome(RunStatus.SUCCEEDED, http_status=200)
DOWN = Outcome(RunStatus.FAILED, http_status=503, transient=True)
UNREACHED = Outcome(RunStatus.FAILED, transient=True)
NOT_SENT = Outcome(RunStatus.FAILED)
SOURCE = {"description": "Find.", "kind": "lookup", "http": {"url": "https://shop.example/a"}}
TOOL = build_tool("find", SOURCE, origin=Origin.FILE, settings=Settings())


class Lookups:
    def __init__(self):
        self.now = 0
        self.breaker = Breaker(lambda: self.now)

    def tried(self, outcome, tool=TOOL, run_id=None, seconds=0.01, meanwhile=lambda: None):
        def attempt():
            self.now += seconds
            meanwhile()
            return outcome

        return self.breaker.call(tool, run_id or new_id("run"), 30, attempt) is outcome

    def fail(self, outcome=DOWN, times=OPENS_AFTER, **options):
        assert all(self.tried(outcome, **options) for _ in range(times))


@pytest.fixture
def lookups():
    return Lookups()


@pytest.mark.parametrize(("outcome", "seconds"), [(DOWN, 0.01), (UNREACHED, 0.01), (FINE, 31)])
def test_only_a_probe_is_let_through_until_one_succeeds(lookups, outcome, seconds):
    lookups.fail(outcome, seconds=seconds)
    assert not lookups.tried(FINE)
    for probe in (DOWN, NOT_SENT):
        lookups.now += PROBE_EVERY
        assert [lookups.tried(probe), lookups.tried(FINE)] == [True, False]
    lookups.now += PROBE_EVERY
    assert [lookups.tried(FINE), lookups.tried(FINE)] == [True, True]


@pytest.mark.parametrize("status", [400, 401, 404, 429])
def test_refusals_are_not_an_outage(lookups, status):
    lookups.fail(Outcome(RunStatus.FAILED, http_status=status, transient=status == 429), 20)


def test_failures_count_only_in_a_row_and_once_a_run(lookups):
    lookups.fail(times=20, run_id="run_1")
    for _ in range(3):
        assert lookups.tried(FINE)
        lookups.fail(times=OPENS_AFTER - 1)


def test_a_request_sent_before_the_last_answer_does_not_count(lookups):
    def nested(depth):
        if not depth:
            return lookups.tried(FINE)
        return lookups.tried(UNREACHED, meanwhile=lambda: nested(depth - 1))

    nested(2 * OPENS_AFTER)
    assert lookups.tried(FINE)


def test_all_runs_that_one_blip_caught_may_retry(lookups):
    def nested(depth):
        if depth:
            lookups.tried(DOWN, run_id=f"run_{depth}", meanwhile=lambda: nested(depth - 1))

    nested(20)
    assert [lookups.tried(FINE), lookups.tried(FINE, run_id="run_20")] == [False, True]


def test_another_tool_and_an_edited_one_are_tried(lookups):
    lookups.fail()
    assert lookups.tried(FINE, replace(TOOL, name="other"))
    assert lookups.tried(FINE, replace(TOOL, source={**SOURCE, "timeout": 60}))

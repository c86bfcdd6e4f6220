"""A short drill of a call list passes, and its judge can fail."""

import pytest

from tests.drill.calling import judge, run_calling
from tests.support.postgres import PostgresServer


def test_a_list_is_worked_to_its_end_while_processes_are_killed():
    with PostgresServer() as postgres:
        report = run_calling(60, 1, postgres)

    assert report.violations == []
    assert len(report.strikes) == 3
    assert report.counts["Contacts"]["completed"] and report.counts["Contacts"]["waiting"] == 6


@pytest.mark.parametrize(
    ("changes", "script", "rings", "opted_out", "found"),
    [
        ({}, ["completed"], [10], None, []),
        ({"outcome": "unknown"}, ["completed"], [10, 20], None, ["twice"]),
        ({}, ["completed"], [150], None, ["out of hours"]),
        ({}, None, [10], None, ["out of hours"]),
        ({}, ["completed"], [10], 5, ["after opt-out"]),
        ({"status": "waiting"}, ["completed"], [], None, ["no result"]),
        ({"outcome": "failed"}, ["completed"], [], None, ["wrong"]),
    ],
)
def test_the_judge_finds_each_violation(changes, script, rings, opted_out, found):
    contact = {"status": "finished", "outcome": "completed", "attempts": 1} | changes
    assert list(judge(contact, script, rings, opted_out, (100, 160))) == found

"""The tool that breaks a Python process is found and kept apart."""

import random

from connector.tools.processes.blame import SECONDS_APART, Blame, Group


def test_a_tool_is_kept_apart_for_longer_when_it_is_blamed_again():
    blame = Blame()
    blame.fault({"bad": 0}, Group.SHARED, 0)
    blame.fault({"bad": 0}, Group.SHARED, 1)  # Another of its runs, in the same process.
    assert [blame.group("bad", now) for now in (59, 61)] == [Group.SUSPECTED, Group.SHARED]

    blame.fault({"bad": 100}, Group.SHARED, 100)
    assert blame.apart(99 + SECONDS_APART[Group.CONFINED]) == {"bad": Group.CONFINED}
    assert blame.apart(101 + SECONDS_APART[Group.CONFINED]) == {}


def test_busy_healthy_tools_share_at_most_three_faults_with_a_bad_one():
    chance = random.Random(1)
    healthy = [f"healthy_{number}" for number in range(10)]
    for _ in range(200):
        blame, harmful = Blame(), 0
        blame.returned("bad")
        for now in range(20):
            for tool in healthy:
                blame.returned(tool)
            group = blame.group("bad", now)
            beside = [tool for tool in healthy if blame.group(tool, now) is group]
            blame.fault({tool: chance.random() for tool in ["bad", *beside]}, group, now)
            harmful += bool(beside)
        assert harmful <= 3
        assert blame.apart(100) == {"bad": Group.CONFINED}

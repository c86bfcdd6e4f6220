"""A short drill passes, and a drill can fail."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.drill.drill import run_drill
from tests.drill.volume import run_volume
from tests.support.deployment import ROOT
from tests.support.postgres import PostgresServer

NO_TWO_REQUESTS_ALIKE = """
import secrets
Fingerprints.digest = lambda self, *parts: secrets.token_hex(12)
"""
ONE_SET_OF_KEYS = """
RedisStore.for_workspace = lambda self, workspace: self
"""


def test_a_short_drill_finds_nothing_twice_lost_or_contradicted():
    with PostgresServer() as postgres:
        report = run_drill(400, 1, postgres)

    assert report.violations == []
    assert report.counts["Replays of failed runs"]["taken"]
    assert len(report.strikes) == 7
    assert all(strike.requests and strike.runs for strike in report.strikes), report.strikes
    assert all(report.counts["Runs"][status] for status in ("succeeded", "failed", "unknown"))
    assert all(report.counts["Of those runs"].values()), report.counts
    in_steps = report.counts["Runs of three steps"]
    assert all(in_steps[status] for status in ("succeeded", "partial", "failed", "unknown"))
    assert report.counts["Of the runs of three steps"]["waited for their lock"]
    assert report.counts["Of the runs of three steps"]["lost their worker"]
    assert report.counts["Without SQL, agents were told"]["succeeded"] >= 6
    assert report.counts["Beside the neighbour, agents were told"]["succeeded"] >= 20


def test_calls_leave_a_small_redis_level_and_a_late_subscriber_gets_every_event(tmp_path):
    report = run_volume(600, f"sqlite:///{tmp_path}/connector.sqlite")

    assert report.violations == [], report.counts


@pytest.mark.parametrize(
    ("file", "flaw", "violation"),
    [
        ("connector/runs/identity.py", NO_TWO_REQUESTS_ALIKE, "duplicate"),
        ("connector/redis/connection.py", ONE_SET_OF_KEYS, "shared"),
    ],
    ids=["duplicate", "shared"],
)
def test_the_drill_finds_a_flaw_that_is_put_into_the_product(tmp_path, file, flaw, violation):
    for folder in ("connector", "webhooks", "tests/drill", "tests/support"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for name in ("app.py", "gunicorn.conf.py"):
        shutil.copy(ROOT / name, tmp_path)
    with (tmp_path / file).open("a") as source:
        source.write(flaw)

    command = [sys.executable, "-m", "tests.drill", "--actions", "50", "--seed", "1"]
    command.append("--no-faults")
    drill = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert re.search(rf"Violations:.* [1-9]\d* {violation}", drill.stdout), (
        drill.stdout + drill.stderr
    )
    assert drill.returncode == 1

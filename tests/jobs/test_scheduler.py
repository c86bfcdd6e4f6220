"""A job is queued at its time, once."""

from datetime import UTC, datetime, timedelta

import pytest

from connector.jobs.scheduler import Job
from connector.redis import keys
from tests.support.deployment import Deployment
from tests.support.hooks import unique
from tests.support.waiting import until

HOUR = 3600


@pytest.fixture(scope="module")
def host():
    """With no worker, what is queued stays to be counted."""
    with Deployment(workers=0) as deployment:
        yield deployment


@pytest.fixture
def job():
    return Job("check_call", unique("a subject with spaces"))


def after(seconds):
    return datetime.now(UTC) + timedelta(seconds=seconds)


def times_queued(host, job):
    client = host.redis.client
    return sum(job.subject in client.hget(key, "data") for key in client.keys(keys.RQ_JOB + "*"))


def pass_moment(host, moment):
    marker = Job("check_call", unique("marker"))
    host.host.scheduler.run_at(marker, moment)
    until(lambda: times_queued(host, marker))


def test_a_job_is_queued_once_and_not_before_its_time(host, job):
    moment = after(0.5)
    for _ in range(3):
        host.host.scheduler.run_at(job, moment)

    until(lambda: times_queued(host, job))

    assert datetime.now(UTC) >= moment - timedelta(milliseconds=1)
    pass_moment(host, after(0))
    assert times_queued(host, job) == 1


def test_scheduling_a_job_again_moves_it(host, job):
    host.host.scheduler.run_at(job, after(HOUR))
    pass_moment(host, after(0))
    assert times_queued(host, job) == 0

    host.host.scheduler.run_at(job, after(-HOUR))

    assert until(lambda: times_queued(host, job)) == 1
    assert not [
        name for name in host.redis.client.zrange(keys.TIMERS, 0, -1) if job.subject in name
    ]


def test_a_cancelled_job_is_not_queued(host, job):
    scheduler = host.host.scheduler
    with host.web.paused():
        scheduler.run_at(job, after(0))
        scheduler.cancel(job)

    pass_moment(host, after(0))

    assert times_queued(host, job) == 0

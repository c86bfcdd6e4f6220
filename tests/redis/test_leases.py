"""When a process is taken for dead, and what becomes of its jobs."""

import time

import pytest

from connector.redis import keys
from connector.runs.redaction import ABANDONED

LIVE = keys.QUEUES["live"]
HELD = f"{keys.PROCESS_JOBS}worker_a:{LIVE}"


def beat(server, process, seconds_ago):
    server.client.zadd(keys.PROCESSES, {process: round((time.time() - seconds_ago) * 1000)})


def tick(store, steady=True):
    arguments = {"process": "web_a", "beat": True, "steady": steady}
    store.script("tick", arguments | {"outcomes": ABANDONED})


def test_a_dead_processes_jobs_return_to_the_front_in_order(store, server):
    server.client.rpush(HELD, "first", "second")
    server.client.rpush(keys.RQ_QUEUE + LIVE, "third")
    beat(server, "worker_a", 11)
    beat(server, "web_a", 0)

    tick(store)

    assert server.client.lrange(keys.RQ_QUEUE + LIVE, 0, -1) == ["first", "second", "third"]
    assert server.client.zrange(keys.PROCESSES, 0, -1) == ["web_a"]


@pytest.mark.parametrize(
    ("silence", "own_silence", "steady"),
    [(3, 0, True), (11, 0, False), (11, 11, True)],
    ids=["within its lease", "the judge has just come back", "the tick was frozen with Redis"],
)
def test_a_process_is_not_taken_for_dead(store, server, silence, own_silence, steady):
    server.client.rpush(HELD, "first")
    beat(server, "worker_a", silence)
    beat(server, "web_a", own_silence)

    tick(store, steady)

    assert server.client.lrange(HELD, 0, -1) == ["first"]


def test_a_job_that_its_worker_never_heard_of_is_put_back(store, server):
    server.client.rpush(HELD, "known", "unheard-of")

    store.script("return_jobs", {"process": "worker_a", "queue": LIVE, "known": ["known"]})

    assert server.client.lrange(HELD, 0, -1) == ["known"]
    assert server.client.lrange(keys.RQ_QUEUE + LIVE, 0, -1) == ["unheard-of"]
    assert server.client.zrange(keys.PROCESSES, 0, -1) == ["worker_a"]

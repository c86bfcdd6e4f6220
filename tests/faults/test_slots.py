"""A dead upstream, or a flood of one tool's jobs, holds up no other tool."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from connector.redis import keys
from tests.support import hostile
from tests.support.deployment import new_call_id
from tests.support.waiting import until

SLOTS = {"CONNECTOR_LIVE_SLOTS": "80", "CONNECTOR_BACKGROUND_SLOTS": "8"}
FLOOD = 16_000


@contextlib.contextmanager
def site_with_dead_tools(new_site, **keys):
    with (
        hostile.dead_upstream() as url,
        new_site({"dead.json": hostile.dead_tools(url, 41, timeout=300, **keys)}, SLOTS) as site,
    ):
        yield site


@pytest.mark.parametrize(("tools", "share"), [(1, 60), (41, 70)])
def test_actions_on_a_dead_upstream_get_most_slots_and_delay_no_other(new_site, tools, share):
    with site_with_dead_tools(new_site, deadline=0.2) as site:

        def book(number):
            return site.call(f"dead_{number % tools}", {"reference": "a"}, new_call_id())

        with ThreadPoolExecutor(41) as agents:
            responses = list(agents.map(book, range(82)))

        def running():
            return sum(site.run(each).status == "running" for each in responses)

        until(lambda: running() >= share)
        assert site.work("patient_ticket").ask() == "succeeded"
        assert running() == share


def test_a_flood_of_one_tool_stays_in_redis_and_holds_up_no_other(new_site):
    with site_with_dead_tools(new_site, wait_for_response=False) as site:
        idle = hostile.resident_mb(site.worker)
        site.worker.stop()
        for _ in range(8):
            site.call("dead_0", {"reference": "a"}, new_call_id())
        # Copies of a real job, since so many requests would take too long.
        client, queue = site.redis.client, keys.RQ_QUEUE + keys.QUEUES["background"]
        job = client.hgetall(keys.RQ_JOB + client.lindex(queue, 0))
        copy = """for n = 1, ARGV[1] do
            redis.call('HSET', ARGV[2] .. 'copy-' .. n, unpack(cjson.decode(ARGV[3])))
            redis.call('RPUSH', KEYS[1], 'copy-' .. n)
        end"""
        fields = json.dumps([text for pair in job.items() for text in pair])
        client.eval(copy, 1, queue, FLOOD, keys.RQ_JOB, fields)
        note = site.work("note")
        note.ask()
        site.worker.start()

        assert note.ends() == "succeeded"
        assert client.llen(f"{queue}:default:dead_0") == FLOOD + 2
        assert hostile.resident_mb(site.worker) < idle + 20

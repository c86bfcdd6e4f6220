"""The queues are RQ's, and the deployment stays within its budget of connections."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import redis
from rq import Queue
from rq.serializers import JSONSerializer

from connector.redis import keys
from tests.support.deployment import BIN
from tests.support.upstream import Respond
from tests.support.waiting import until


def test_stock_rq_reads_a_queued_job_as_json(site):
    site.worker.stop()
    note = site.work("note")
    note.ask()

    with redis.Redis.from_url(site.redis.url) as connection:
        [job] = Queue("background", connection=connection, serializer=JSONSerializer).jobs
        assert (job.func_name, list(job.args)) == (
            "connector.tasks.execute_run",
            [note.run_id],
        )
        assert (job.origin, job.get_status(), job.timeout) == ("background", "queued", 600)


def test_rq_info_lists_the_workers_and_their_queues(site):
    process = site.logged("worker.started")[-1]["process"]
    command = [BIN / "rq", "info", "--url", site.redis.url, "-S", "rq.serializers.JSONSerializer"]

    def lists_all():
        shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return all(f"{process}-{name}" in shown for name in ("live", "background", "deliveries"))

    assert until(lists_all)


def test_jobs_that_cannot_be_read_do_not_stop_a_queue(site):
    client = site.redis.client
    client.hset(keys.RQ_JOB + "no-data", "origin", "live")
    client.hset(keys.RQ_JOB + "no-json", "data", "not JSON")
    client.hset(keys.RQ_JOB + "no-status", mapping={"data": "[]", "status": "sleepy"})
    client.rpush(keys.RQ_QUEUE + "live", "deleted", "no-data", "no-json", "no-status")

    assert site.work("patient_ticket").ask() == "succeeded"
    until(lambda: not client.keys(keys.RQ_JOB + "no-*"))


def test_two_web_processes_and_a_worker_use_at_most_twenty_connections(new_site):
    # One more is the test's own. Redis counts every connection that it has to turn away.
    with new_site(webs=2, redis_options=("--maxclients", "21")) as site:
        tools = ["patient_ticket", "patient_find", "note"] * 150
        works = [site.work(tool, Respond("Done.", delay=0.5)) for tool in tools]
        with ThreadPoolExecutor(200) as agents:
            statuses = set(agents.map(lambda work: work.ask(), works))

        assert statuses == {"succeeded", "accepted"}
        assert {work.ends() for work in works} == {"succeeded"}
        assert site.redis.client.info("stats")["rejected_connections"] == 0

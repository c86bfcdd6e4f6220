"""Web and worker processes are killed, frozen and stopped with work in hand."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.deployment import Process
from tests.support.upstream import Respond
from tests.support.waiting import until


def signal_repeatedly(process):
    for _ in range(3):
        process.signal(signal.SIGTERM)
        time.sleep(0.15)  # Signals that are sent together arrive as one.


def test_a_killed_workers_runs_settle_within_twenty_seconds(site):
    payment, ticket = site.in_flight("payment"), site.in_flight("ticket")
    note = site.work("note", Respond(status=429, headers={"Retry-After": 3}), "Done.")
    note.ask()
    until(lambda: note.arrivals and note.run.status == "queued")

    site.worker.kill()
    killed = time.time()
    site.worker.start()

    assert (ticket.ends(), payment.ends(), note.ends()) == ("unknown", "succeeded", "succeeded")
    assert ticket.run.finished / 1000 - killed < 20
    assert ticket.ask() == "unknown"
    assert len(ticket.arrivals) == 1
    assert [sent.headers["Idempotency-Key"] for sent in payment.arrivals] == [payment.run_id] * 2
    assert len(note.arrivals) == 2


def test_a_frozen_workers_late_outcome_settles_its_unknown_run(site):
    ticket = site.in_flight("note")
    with site.worker.paused():
        assert ticket.ends() == "unknown"
        ticket.gate.set()

    until(lambda: ticket.run.status == "succeeded")
    assert ticket.run.heard is None  # The doubt is gone, so there is nothing to tell.
    assert site.work("patient_ticket").ask() == "succeeded"
    assert len(ticket.arrivals) == 1


def test_a_lookup_orphaned_by_a_killed_web_process_is_run_again(site):
    lookup = site.in_flight("find")

    site.web.kill()

    assert lookup.ends() == "succeeded"
    site.mend()
    assert lookup.ask() == "succeeded"
    assert len(lookup.arrivals) == 2  # The repeat claimed the result.


def test_queued_work_and_scheduled_retries_survive_a_restart_of_everything(site):
    retried = site.work("note", Respond(status=429, headers={"Retry-After": 4}), "Done.")
    retried.ask()
    until(lambda: retried.arrivals and retried.run.status == "queued")
    site.worker.kill()
    queued = [site.work("note") for _ in range(5)]
    assert [work.ask() for work in queued] == ["accepted"] * 5

    site.web.kill()
    site.redis.kill()
    site.mend()

    assert [work.ends() for work in (retried, *queued)] == ["succeeded"] * 6
    assert [len(work.arrivals) for work in queued] == [1] * 5
    first, second = retried.arrivals
    assert second.at - first.at >= 3.9


def test_a_worker_drains_however_often_it_is_told_to_stop(site):
    ticket = site.in_flight("note")

    signal_repeatedly(site.worker)
    ticket.gate.set()

    assert site.worker.child.wait(30) == 0
    assert ticket.run.status == "succeeded"
    assert site.logged("worker.stopped")[-1]["drained"]


def test_a_draining_worker_leaves_new_work_to_its_successor(site):
    slow = site.in_flight("note")
    site.worker.signal(signal.SIGTERM)
    time.sleep(0.1)  # It has seen the signal, and its last wait for a job is still open.
    new = site.work("note")
    new.ask()

    successor = Process(site.worker.command, site.log, site.environment).start()
    try:
        assert new.ends() == "succeeded"
        assert slow.run.status == "running"
    finally:
        slow.gate.set()
        successor.stop()
        site.worker.child.wait(30)
    assert slow.run.status == "succeeded"


def test_a_web_process_answers_its_calls_however_often_it_is_told_to_stop(site):
    ticket, lookup = site.held("patient_ticket"), site.in_flight("find")
    with ThreadPoolExecutor() as agents:
        answer = agents.submit(ticket.ask)
        until(lambda: ticket.arrivals)

        signal_repeatedly(site.web)
        ticket.gate.set()

        assert answer.result() == "succeeded"
    assert site.web.child.wait(30) == 0
    assert ticket.run.heard == "reply"  # History was flushed on the way out.
    assert lookup.ends() == "succeeded"  # The worker took it over.

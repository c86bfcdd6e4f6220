"""Redis is paused, killed and restarted under a running deployment."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.support.waiting import until

PAST_THE_LEASE = 11


def test_with_redis_down_lookups_are_answered_and_history_catches_up(site):
    lookup, ticket = site.work("patient_find"), site.work("ticket")
    site.redis.kill()

    assert lookup.ask() == "succeeded"
    assert ticket.ask() == "unknown"
    assert "could not be confirmed" in ticket.response.json()["result"]
    assert requests.get(f"{site.url}/healthz").status_code == 200
    assert requests.get(f"{site.url}/readyz").status_code == 503

    site.mend()
    assert lookup.run.status == "succeeded"
    assert ticket.run.status == "failed"
    assert ticket.arrivals == []


def test_a_worker_keeps_an_outcome_until_redis_is_back(site):
    ticket = site.held("patient_ticket")
    with ThreadPoolExecutor() as agents:
        answer = agents.submit(ticket.ask)
        until(lambda: ticket.arrivals)

        site.redis.kill()
        ticket.gate.set()
        assert site.work("ticket").ask() == "unknown"  # Seconds pass with nowhere to store it.
        site.redis.start()

        assert answer.result() == "succeeded"
    assert ticket.ask() == "succeeded"
    assert len(ticket.arrivals) == 1


def test_with_redis_paused_calls_are_answered_and_nothing_runs_twice(site):
    lookup, ticket = site.work("patient_find"), site.work("ticket")
    with site.redis.paused():
        assert ticket.ask() == "unknown"
        assert lookup.ask() == "succeeded"

    # Redis may or may not have had the first request. Either way, a repeat makes it one ticket.
    until(lambda: ticket.ask() == "succeeded", interval=0.2)
    assert len(ticket.arrivals) == 1
    assert lookup.run.status == "succeeded"


def test_a_long_pause_of_redis_is_not_taken_for_the_death_of_a_worker(site):
    note = site.in_flight("note")
    with site.redis.paused():
        time.sleep(PAST_THE_LEASE)
    site.mend()
    note.gate.set()

    assert note.ends() == "succeeded"
    assert site.events_of(note.run_id) == ["run.succeeded"]


def test_work_goes_on_after_redis_forgets_its_scripts_and_connections(site):
    note = site.in_flight("note")

    site.redis.client.script_flush()
    site.redis.client.client_kill_filter(_type="pubsub")
    note.gate.set()

    assert note.ends() == "succeeded"
    assert site.work("patient_ticket").ask() == "succeeded"


@pytest.mark.parametrize("known_by", ["X-Call-Id", "Idempotency-Key"])
@pytest.mark.parametrize("succeeds", ["before the outage", "after the outage"])
def test_replaying_a_request_that_redis_missed_does_not_double_its_twin(site, known_by, succeeds):
    ticket = site.work("ticket")

    def ask():
        headers = {known_by: ticket.call_id}
        return site.call("ticket", {"reference": ticket.reference}, headers=headers)

    if succeeds == "before the outage":
        assert site.finished(ask()).status == "succeeded"
    site.redis.kill()
    missed = ask()
    site.mend()
    assert site.run(missed).status == "failed"
    if succeeds == "after the outage":
        assert site.finished(ask()).status == "succeeded"

    replayed = site.api("POST", f"/runs/{site.run(missed).id}/replay").json()

    assert replayed["id"] == site.run(missed).replaced_by == ticket.run_id
    assert len(ticket.arrivals) == 1

"""Redis is at its `maxmemory`, and evicts nothing."""

import contextlib

import pytest

from tests.support.waiting import until

BALLAST = 20 * 1024 * 1024


@contextlib.contextmanager
def filled(site, share):
    """Make what Redis holds this share of its limit."""
    client = site.redis.client
    client.setrange("ballast", BALLAST, "x")
    client.config_set("maxmemory-policy", "noeviction")
    client.config_set("maxmemory", round(client.info("memory")["used_memory"] / share))
    try:
        yield
    finally:
        client.delete("ballast")
        client.config_set("maxmemory", 0)


def refused(site):
    ticket = site.work("patient_ticket")
    return ticket if ticket.ask() == "failed" else None


@pytest.mark.parametrize("share", [0.95, 2])
def test_new_actions_are_refused_and_accepted_work_finishes(site, share):
    running = site.in_flight("note")
    queued = site.work("note")
    with contextlib.ExitStack() as full:
        with site.worker.paused():
            # The worker's last wait for a job runs out, so the next job stays in its queue.
            until(lambda: site.redis.client.info("clients")["blocked_clients"] == 0)
            assert queued.ask() == "accepted"
            full.enter_context(filled(site, share))

        ticket = until(lambda: refused(site), interval=0.2)
        assert "too busy" in ticket.response.json()["result"]
        assert "Redis is nearly full" in ticket.run.outcome.detail
        assert ticket.arrivals == []
        assert site.work("patient_find").ask() == "succeeded"
        running.gate.set()
        assert (running.ends(), queued.ends()) == ("succeeded", "succeeded")

    until(lambda: ticket.ask() == "succeeded", interval=0.2)
    assert len(ticket.arrivals) == 1


@pytest.mark.parametrize("share", [0.95, 2])
def test_an_earlier_success_is_still_told_as_one(site, share):
    ticket = site.work("patient_ticket")
    assert ticket.ask() == "succeeded"

    with filled(site, share):
        until(lambda: refused(site), interval=0.2)
        assert ticket.ask() == "succeeded"
        checked = site.call("check_status", {"reference": ticket.run_id}, ticket.call_id)
        assert checked.headers["X-Connector-Status"] == "succeeded"
    assert len(ticket.arrivals) == 1

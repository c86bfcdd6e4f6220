"""Removing a workspace deletes all that it had, and nothing of any other."""

import threading

import pytest
from sqlalchemy import select

from connector.database.tables import metadata
from connector.model import RequestError
from connector.redis import keys
from tests.clients.agency import Client, command
from tests.console.visitors import invited
from tests.support.hooks import listed, ok, subscribe
from tests.support.replies import status
from tests.support.upstream import Respond
from tests.support.waiting import until


@pytest.fixture(scope="module")
def database(new_database):
    return {"DATABASE_URL": new_database()}


def traces(site, name):
    """Where the workspace has anything."""
    redis = site.redis
    found = set(redis.keys(f"vc:w:{name}:*"))
    found |= {timer for timer in redis.zrange(keys.TIMERS, 0, -1) if timer.split()[1] == name}
    for job in redis.keys(f"{keys.RQ_JOB}*"):
        found |= {job} if (redis.hget(job, "lane") or "").startswith(f"{name}:") else set()
    for stream in (keys.CHANGES, keys.LOOKUPS, keys.SET_ASIDE):
        found |= {stream for _, entry in redis.xrange(stream) if entry["workspace"] == name}
    for table in metadata.sorted_tables:
        if "workspace" in table.c and site.deployment.sql(select(table).filter_by(workspace=name)):
            found.add(table.name)
    return found


def test_all_of_it_goes_and_a_namesake_inherits_nothing(site, client, monkeypatch):
    neighbour, gate = Client(site, f"{client.name}-2"), threading.Event()
    for each in (client, neighbour):
        each.tool("book")
        subscribe(each, f"{site.upstream.url}/hook", "book")
        assert status(each.call("book", "the-call")) == "succeeded"
        invited(site.deployment, **{each.name: "viewer"})
    slow = client.tool("slow", deadline=0.2)
    site.upstream.on(slow, Respond({}, gate=gate))
    client.call("slow")
    site.redis.xadd(keys.SET_ASIDE, {"stream": keys.CHANGES, "workspace": client.name, "run": "x"})
    tables = {"runs", "calls", "events", "deliveries", "usage", "memberships", "revisions"}
    until(lambda: traces(site, client.name) >= tables)

    command(site, "workspaces", "remove", client.name, typed=f"{client.name}\n")
    assert client.api("GET", "/me").status_code == 404
    gate.set()
    until(lambda: traces(site, client.name) == {"profiles"})  # It keeps the name taken.
    with pytest.raises(RequestError, match="still being removed"):
        Client(site, client.name)
    monkeypatch.setattr("connector.workspaces.removal.QUIET_SECONDS", 0)
    client.process.remover.step()
    assert traces(site, client.name) == set()
    assert traces(site, neighbour.name) >= tables
    assert site.deployment.logged("job.crashed") == []

    namesake = Client(site, client.name)
    assert listed(namesake, "/runs") == listed(namesake, "/calls") == []
    path = namesake.tool("book")
    assert namesake.call("book", token=client.token).status_code == 401
    assert status(namesake.call("book", "the-call")) == "succeeded"
    assert len(site.upstream.received(path)) == 2


def test_what_is_written_for_a_removed_workspace_never_reaches_sql(site, client):
    client.tool("book")
    host = client.process.host(client.name)
    client.process.hosts.registry.remove(client.name)
    until(lambda: traces(site, client.name) == {"profiles"})
    host.runs.submit("book", {})
    client.process.archiver.catch_up()
    assert not traces(site, client.name) & {"runs", "usage", "events"}


def test_a_wrong_name_or_default_removes_nothing(client, operator):
    assert operator.post(f"{client.console}/settings/remove", {"name": "x"}).status_code == 422
    assert operator.post("/settings/remove", {"name": "default"}).status_code == 409
    ok(client.api("GET", "/me"))
    reply = operator.post(f"{client.console}/settings/remove", {"name": client.name})
    assert "was removed" in operator.follow(reply)

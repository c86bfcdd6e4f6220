"""A month's totals, and the operator's view across clients."""

import csv
import random
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from connector.calls.record import read_call
from connector.database.tables import calls, runs
from connector.history.usage import Totals
from tests.clients.agency import Client
from tests.console.visitors import signed_in_as
from tests.support.hooks import ok
from tests.support.upstream import Respond
from tests.support.vendors import AGENT_ID
from tests.support.waiting import until


@pytest.fixture(scope="module")
def database(new_database):
    return {"DATABASE_URL": new_database()}


def usage(client, **query):
    client.process.archiver.catch_up()
    return ok(client.api("GET", "/usage", params=query))


def test_cost_is_in_dollars_counted_once_and_outlives_history(site, client):
    client.report("ultravox")
    assert (usage(client)["cost"], usage(client)["calls_without_cost"]) == (None, 1)
    client.report("vapi", lambda body: body["message"].update(cost=0.25))
    client.report("retell", lambda body: body["call"].update(call_cost={"combined_cost": 12.5}))
    prices = {"cost": 900, "cost_fiat": 1}
    client.report("elevenlabs", lambda body: body["data"]["metadata"].update(prices))
    used = usage(client)
    expected = {"calls": 4, "minutes": 4, "cost": 1.375, "calls_without_cost": 1}
    assert used["agents"] == [{"agent_id": AGENT_ID, **expected}]
    assert used.items() >= expected.items()
    for table in (calls, runs):
        site.deployment.sql(table.delete().filter_by(workspace=client.name))
    assert usage(client) == used


def test_a_dial_is_billed_only_once_it_may_have_rung(site, client):
    later = datetime.now(UTC).hour + 3
    hours = f"{later % 24:02}:00-{later % 24:02}:30"
    held = ok(client.dial(calling_hours=hours, timezone="UTC"), 202)
    assert usage(client)["calls"] == 0
    ok(client.api("POST", f"/calls/{held['id']}/end"))
    refused = ok(client.dial(**{"from": "+12025550199"}), 202)
    until(lambda: ok(client.api("GET", f"/calls/{refused['id']}"))["outcome"] == "failed")
    assert (usage(client)["calls"], usage(client)["agents"]) == (0, [])
    ok(client.dial(), 202)
    until(lambda: usage(client)["calls"] == 1)


def test_a_viewer_downloads_runs_by_tool_and_no_other_clients(site, client):
    client.tool("book")
    client.call("book")
    viewer = signed_in_as(site.deployment, **{client.name: "viewer"})
    assert "book" in viewer.read(f"{client.console}/usage")
    text = viewer.get(f"{client.console}/usage.csv").content.decode("utf-8-sig")
    rows = {row["row"]: row for row in csv.DictReader(text.splitlines())}
    assert (rows["tool"]["name"], rows["tool"]["runs"]) == ("book", "1")
    assert (rows["total"]["calls"], rows["total"]["cost_usd"]) == ("1", "")
    assert viewer.get(f"{client.console}/all-usage.csv").status_code == 403
    assert client.api("GET", "/usage?month=2027-13").status_code == 422


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata", "Asia/Kathmandu", "America/St_Johns"])
def test_a_month_ends_at_local_midnight(site, zone):
    client, chance, totals = Client(site, timezone=zone), random.Random(1), Totals()
    edges = [datetime(2026, month, 1, tzinfo=UTC).timestamp() for month in (3, 4)]
    times = [int(chance.choice(edges)) + chance.randrange(-25_000, 25_000) for _ in range(2000)]
    for time in times:
        stored = {"platform": "vapi", "state": "ended", "created": str(time * 1000)}
        totals.count_call(read_call("call", stored))
    client.process.database.write(lambda sql: totals.store(sql, client.name), "history")
    months = [datetime.fromtimestamp(time, ZoneInfo(zone)).month for time in times]
    for month in (2, 3, 4):
        assert usage(client, month=f"2026-0{month}")["calls"] == months.count(month)


def test_the_operator_sees_who_needs_a_person(site, client, operator):
    site.upstream.on(client.tool("book"), Respond({}, 403))
    client.call("book")
    link = f"{client.console}/inbox?kind=failed"
    until(lambda: link in operator.read("/workspaces"))

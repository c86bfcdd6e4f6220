import json
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from standardwebhooks import WebhookVerificationError

from connector.database import tables
from connector.events.sending import HOUR, RETRY_FOR, retry_delay
from tests.support.deployment import Deployment, Process, free_port
from tests.support.hooks import listed, ok, refusal, save_tool, start_run, subscribe, verified
from tests.support.replies import run_id
from tests.support.upstream import Respond, Upstream
from tests.support.waiting import until

COME_BACK_LATER = Respond(status=503, headers={"Retry-After": 3600})
LONG_AGO = 1_000_000


@pytest.fixture(scope="module")
def host(new_database):
    with Deployment(environment={"DATABASE_URL": new_database()}) as deployment:
        yield deployment


def deliveries(host, subscription, **query):
    return listed(host, f"/subscriptions/{subscription['id']}/deliveries", **query)


def tried(host, subscription, count):
    def waiting_again():
        found = deliveries(host, subscription, status="pending")
        return sum(bool(each["attempts"]) for each in found) == count and found

    return until(waiting_again)


def backdate(host, delivery, **changes):
    row = tables.deliveries.update().where(tables.deliveries.c.id == delivery["id"])
    host.sql(row.values(since=LONG_AGO, **changes))


def give_up(host, subscription, count):
    """Make it a day later for each delivery, whose last attempt then fails."""
    for delivery in tried(host, subscription, count):
        backdate(host, delivery, tries=30)
        ok(host.api("POST", f"/deliveries/{delivery['id']}/redeliver"), 202)
    until(lambda: len(deliveries(host, subscription, status="dead")) == count)


def test_a_delivery_verifies_with_its_own_secret_alone(host, upstream):
    upstream.on("/", "ok")
    tool = save_tool(host)
    mine, other = (subscribe(host, f"{upstream.url}/{path}", tool) for path in ("mine", "other"))
    run = start_run(host, tool, word="Zoë")
    [request] = until(lambda: upstream.received("/mine"))
    event = verified(request, mine["secret"])
    assert (event["id"], event["type"]) == (request.headers["webhook-id"], "run.succeeded")
    assert event["data"] == ok(host.api("GET", f"/runs/{run}"))
    assert event["data"]["result"] == "Zoë"
    assert event in listed(host, "/events", type="run.succeeded")
    with pytest.raises(WebhookVerificationError):
        verified(request, other["secret"])


def test_a_subscription_gets_only_its_tool_and_types(host, upstream):
    upstream.on("/", "ok")
    upstream.on("/shop", Respond(status=400))
    wanted, other = save_tool(host), save_tool(host)
    failing = save_tool(host, http=f"{upstream.url}/shop")
    narrow = subscribe(host, f"{upstream.url}/narrow", wanted)
    failures = subscribe(host, f"{upstream.url}/failures", None, ["run.failed"])
    runs = [start_run(host, tool) for tool in (other, failing, wanted)]
    for run in runs:
        host.finished(run)
    for subscription, path, run in ((narrow, "/narrow", runs[2]), (failures, "/failures", runs[1])):
        assert len(deliveries(host, subscription)) == 1
        assert until(lambda path=path: upstream.received(path))[0].json["data"]["id"] == run
    ok(host.api("DELETE", f"/subscriptions/{failures['id']}"), 204)


def test_sensitive_arguments_are_masked_in_an_event(host, upstream):
    upstream.on("/", "ok")
    tool = save_tool(host, parameters={"word": {"sensitive": True}})
    subscribe(host, upstream.url, tool)
    start_run(host, tool, word="open-sesame")
    [request] = until(upstream.received)
    assert request.json["data"]["arguments"] == {"word": "***"}
    assert b"open-sesame" not in request.body


def test_a_subscriber_that_hangs_delays_no_other(host, upstream):
    gate = threading.Event()
    upstream.on("/hangs", Respond(gate=gate))
    upstream.on("/quick", "ok")
    tool = save_tool(host)
    for path in ("hangs", "quick"):
        subscribe(host, f"{upstream.url}/{path}", tool, rate=1000)
    for _ in range(300):  # More than the worker has slots for deliveries.
        host.call(tool)
    until(lambda: len(upstream.received("/quick")) == 300)
    assert len(upstream.received("/hangs")) <= 2
    gate.set()
    until(lambda: len({each.json["id"] for each in upstream.received("/hangs")}) == 300)


def test_a_subscriber_that_was_down_gets_everything_once(host):
    port, tool = free_port(), save_tool(host)
    subscription = subscribe(host, f"http://127.0.0.1:{port}/", tool, rate=1000)
    runs = {start_run(host, tool) for _ in range(20)}
    until(lambda: sum(bool(each["attempts"]) for each in deliveries(host, subscription)) == 20)
    with Upstream(port) as receiver:
        receiver.on("/", "ok")
        until(lambda: len(deliveries(host, subscription, status="delivered")) == 20)
        events = [verified(each, subscription["secret"]) for each in receiver.log]
    assert sorted(event["data"]["id"] for event in events) == sorted(runs)


def test_a_retry_keeps_the_id_and_the_body_and_follows_no_redirect(host, upstream):
    upstream.on("/hook", Respond(status=307, headers={"Location": "/elsewhere"}), "ok")
    tool = save_tool(host)
    subscription = subscribe(host, f"{upstream.url}/hook", tool)
    start_run(host, tool)
    [delivery] = until(lambda: deliveries(host, subscription, status="delivered"))
    first, second = upstream.log
    assert (first.path, first.body) == (second.path, second.body)
    assert first.headers["webhook-id"] == second.headers["webhook-id"] == delivery["event_id"]
    assert [attempt["http_status"] for attempt in delivery["attempts"]] == [307, 200]


def test_one_success_brings_forward_what_was_put_off(host, upstream):
    upstream.on("/", COME_BACK_LATER, COME_BACK_LATER, "ok")
    tool = save_tool(host)
    subscription = subscribe(host, upstream.url, tool)
    for _ in range(2):
        start_run(host, tool)
    tried(host, subscription, 2)
    start_run(host, tool)
    until(lambda: len(deliveries(host, subscription, status="delivered")) == 3)


def test_410_ends_the_subscription(host, upstream):
    upstream.on("/", Respond(status=410))
    tool = save_tool(host)
    subscription = subscribe(host, upstream.url, tool)
    start_run(host, tool)
    until(lambda: subscription["id"] not in [each["id"] for each in listed(host, "/subscriptions")])
    host.finished(start_run(host, tool))
    host.process.archiver.catch_up()
    assert host.host.deliveries.page(subscription["id"]).items == []
    assert len(upstream.log) == 1


def test_dead_deliveries_are_kept_and_replayed_together(host, upstream):
    upstream.on("/", COME_BACK_LATER)
    tool = save_tool(host)
    subscription = subscribe(host, upstream.url, tool)
    for _ in range(3):
        start_run(host, tool)
    give_up(host, subscription, 3)
    upstream.on("/", "ok")
    path = f"/subscriptions/{subscription['id']}/redeliver"
    assert ok(host.api("POST", path), 202) == {"count": 3}
    until(lambda: len(deliveries(host, subscription, status="delivered")) == 3)
    assert len({request.headers["webhook-id"] for request in upstream.log}) == 3
    assert ok(host.api("POST", path), 202) == {"count": 0}
    assert refusal(host.api("POST", "/deliveries/dlv_none/redeliver"), 404)["code"] == "not_found"


@pytest.mark.parametrize("away", ["subscriber", "host"])
def test_a_days_backlog_is_given_up_untried_only_if_the_subscriber_hung(host, upstream, away):
    gate = threading.Event()
    upstream.on("/", Respond(status=503, headers={"Retry-After": 3600}, gate=gate))
    tool = save_tool(host)
    subscription = subscribe(host, upstream.url, tool)
    for _ in range(6):
        host.finished(start_run(host, tool))
    fresh, *old = deliveries(host, subscription, status="pending")
    for delivery in old:
        backdate(host, delivery)
    until(upstream.received)
    first = old[-1]
    if away == "subscriber":
        failed = {"time": LONG_AGO, "milliseconds": 15_000, "error": "Timed out."}
        backdate(host, first, tries=1, attempts=json.dumps([failed]))
    host.worker.kill()  # It holds the first delivery as that was before.
    sent_before = len(upstream.log)
    gate.set()
    host.worker.start()
    attempts = 2 if away == "subscriber" else 6
    until(lambda: len(upstream.log) - sent_before == attempts)
    assert fresh["id"] in [each["id"] for each in tried(host, subscription, attempts)]
    assert len(deliveries(host, subscription, status="dead")) == 6 - attempts


def test_deliveries_keep_to_their_rate(host, upstream):
    upstream.on("/", "ok")
    tool = save_tool(host)
    subscribe(host, upstream.url, tool, rate=10)
    before = time.monotonic()
    for _ in range(15):
        host.call(tool)
    until(lambda: len(upstream.log) == 15)
    assert time.monotonic() - before >= 14 / 10 - 0.12


@given(st.integers(0, 99), st.floats(0, RETRY_FOR - 1), st.none() | st.floats(0, 1e9))
def test_nothing_is_given_up_within_a_day_or_put_off_for_long(tries, age, retry_after):
    assert min(retry_after or 1, HOUR) <= retry_delay(tries, age, retry_after) <= 1.2 * HOUR


def test_a_callback_gets_the_record_once_whether_added_before_or_after_the_end(host, upstream):
    gate = threading.Event()
    upstream.on("/", "ok")
    upstream.on("/shop", Respond({"ticket": 7}, gate=gate))
    run = start_run(host, save_tool(host, http=f"{upstream.url}/shop"))

    def add(path):
        return ok(host.api("POST", f"/runs/{run}/callbacks", {"url": upstream.url + path}), 201)

    early = add("/early")
    assert add("/early") == early
    assert not upstream.received("/early")
    gate.set()
    host.finished(run)
    add("/early")
    for path, callback in (("/early", early), ("/late", add("/late"))):
        [request] = until(lambda path=path: upstream.received(path))
        record = verified(request, callback["secret"])
        assert (record["id"], record["result"]) == (run, {"ticket": 7})
    assert len(host.sql(tables.deliveries.select().where(tables.deliveries.c.subject == run))) == 2


def test_deliveries_survive_a_killed_worker_and_end_with_their_subscription(host, upstream):
    gate = threading.Event()
    upstream.on("/", Respond(gate=gate))
    upstream.on("/down", COME_BACK_LATER)
    tool = save_tool(host)
    held, down, dead = (
        subscribe(host, upstream.url + path, tool) for path in ("/held", "/down", "/down/dead")
    )
    run = start_run(host, tool)
    ok(host.api("POST", f"/runs/{run}/callbacks", {"url": f"{upstream.url}/back"}), 201)
    give_up(host, dead, 1)
    until(lambda: upstream.received("/held") and upstream.received("/back"))

    host.worker.kill()
    gate.set()
    host.worker.start()

    until(lambda: deliveries(host, held, status="delivered"), timeout=40)
    until(lambda: len(upstream.received("/back")) == 2)
    first, second = upstream.received("/held")
    assert (first.headers["webhook-id"], first.body) == (second.headers["webhook-id"], second.body)
    for subscription in (held, down, dead):
        ok(host.api("DELETE", f"/subscriptions/{subscription['id']}"), 204)
    left = host.sql(tables.deliveries.select().where(tables.deliveries.c.subject == run))
    assert [row.subscription for row in left] == ["callbacks"]


def test_two_workers_send_each_event_once_though_one_is_stopped_as_it_delivers(host, upstream):
    upstream.on("/", Respond("ok", delay=0.1))
    tool = save_tool(host)
    subscription = subscribe(host, upstream.url, tool)
    started = len(host.logged("worker.started"))
    second = Process(host.worker.command, host.log, host.environment).start()
    try:
        until(lambda: len(host.logged("worker.started")) > started, 60)
        runs = [run_id(host.call(tool)) for _ in range(75)]
        until(lambda: len(upstream.log) > 5)
        assert host.worker.stop() == 0
        until(lambda: not deliveries(host, subscription, status="pending"), 30)
    finally:
        second.stop()
        if host.worker.child.poll() is not None:
            host.worker.start()
    assert sorted(request.json["data"]["id"] for request in upstream.log) == sorted(runs)

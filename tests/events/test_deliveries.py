import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from standardwebhooks import WebhookVerificationError

from connector.events.deliveries import HOUR, RETRY_FOR, retry_delay
from connector.events.subscriptions import shared_pace
from connector.redis import keys
from tests.support.deployment import Deployment, free_port
from tests.support.hooks import listed, ok, refusal, save_tool, start_run, subscribe, verified
from tests.support.upstream import Respond, Upstream
from tests.support.waiting import until

COME_BACK_LATER = Respond(status=503, headers={"Retry-After": 3600})
LONG_AGO = 1_000_000


@pytest.fixture(scope="module")
def host():
    with Deployment() as deployment:
        yield deployment


def deliveries(host, subscription, **query):
    return listed(host, f"/subscriptions/{subscription['id']}/deliveries", **query)


def tried(host, subscription, count):
    def waiting_again():
        found = deliveries(host, subscription, status="pending")
        return sum(bool(each["attempts"]) for each in found) == count and found

    return until(waiting_again)


def backdate(host, delivery, **changes):
    key = keys.DELIVERY + delivery["id"]
    stored = json.loads(host.redis.client.get(key))
    host.redis.client.set(key, json.dumps(stored | {"since": LONG_AGO, **changes}))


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
    assert host.redis.client.keys(f"*{subscription['id']}*") == []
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


def test_the_backlog_of_a_subscriber_that_hung_for_a_day_is_given_up_untried(host, upstream):
    gate = threading.Event()
    upstream.on("/", Respond(status=503, headers={"Retry-After": 3600}, gate=gate))
    tool = save_tool(host)
    subscription = subscribe(host, upstream.url, tool)
    for _ in range(6):
        host.finished(start_run(host, tool))
    fresh, *old = deliveries(host, subscription, status="pending")
    for delivery in old:
        backdate(host, delivery)
    host.redis.client.hset(keys.LANE + subscription["id"], "failing_since", LONG_AGO)
    gate.set()
    assert fresh["id"] in [each["id"] for each in tried(host, subscription, 2)]
    assert len(deliveries(host, subscription, status="dead")) == 4
    assert len(upstream.log) == 2


def test_deliveries_keep_to_their_rate(host, upstream):
    upstream.on("/", "ok")
    tool = save_tool(host)
    subscribe(host, upstream.url, tool, rate=10)
    before = host.redis.client.time()
    for _ in range(15):
        host.call(tool)
    until(lambda: len(upstream.log) == 15)
    assert seconds_since(host, before) >= 14 / 10 - 0.12


def seconds_since(host, before):
    now = host.redis.client.time()
    return now[0] - before[0] + (now[1] - before[1]) / 1e6


def test_zaps_share_one_limit_and_take_turns(host, upstream):
    upstream.on("/", "ok")
    tools = {path: save_tool(host) for path in ("busy", "also-busy", "rare", "slow")}
    for path, tool in tools.items():
        created = subscribe(
            host, f"{upstream.url}/{path}", tool, rate=0.1 if path == "slow" else 99
        )
        stored = json.loads(host.redis.client.hget(keys.SUBSCRIPTIONS, created["id"]))
        stored["pace"] = "zapier"  # As for a URL at Zapier, which a test may not contact.
        host.redis.client.hset(keys.SUBSCRIPTIONS, created["id"], json.dumps(stored))
    before = host.redis.client.time()
    for path in ["slow", *["busy", "also-busy"] * 30, "rare"]:
        host.call(tools[path])
    until(lambda: len(upstream.log) == 62, timeout=9)  # Less than the slow Zap's own interval.
    assert seconds_since(host, before) >= 61 / 25 - 0.12
    assert [request.path for request in upstream.log].index("/rare") < 55


@pytest.mark.parametrize(
    ("url", "pace"),
    [
        ("https://hooks.zapier.com/hooks/standard/1/a/", "zapier"),
        ("https://ZAPIER.com/hooks/callback/1/a/b/", "zapier"),
        ("https://notzapier.com/hooks.zapier.com", None),
    ],
)
def test_only_urls_at_zapier_share_its_limit(url, pace):
    assert shared_pace(url) == pace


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
    assert len(host.redis.client.keys(f"{keys.DELIVERY}*{run}*")) == 2


def test_deliveries_survive_a_killed_worker_and_leave_no_keys_behind(upstream):
    gate = threading.Event()
    upstream.on("/", "ok")
    upstream.on("/held", Respond(gate=gate))
    upstream.on("/down", COME_BACK_LATER)
    with Deployment() as host:
        tool, client = save_tool(host), host.redis.client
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

        ok(host.api("DELETE", f"/subscriptions/{down['id']}"), 204)
        host.worker.stop()
        host.worker.environment = host.environment | {"CONNECTOR_HISTORY_MB": "0.000001"}
        host.worker.start()
        until(lambda: not client.exists(keys.HISTORY))
        assert deliveries(host, dead) == deliveries(host, held) == []
        for subscription in (held, dead):
            ok(host.api("DELETE", f"/subscriptions/{subscription['id']}"), 204)
        ours = (keys.DELIVERY, keys.DELIVERIES, keys.PAYLOAD, keys.OUTBOX, keys.LANE, keys.PACE)
        ours += (keys.LISTENERS, keys.SUBSCRIPTIONS, keys.CALLBACKS, keys.TIMERS, keys.EVENTS)
        assert [key for key in client.scan_iter() if key.startswith(ours)] == []
        assert client.get(keys.HISTORY_BYTES) == "0"

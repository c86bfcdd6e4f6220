"""Repeats, keys and replays work as before once a record has left Redis for SQL."""

import pytest

from connector.redis import keys
from connector.settings import LINGER_SECONDS
from tests.support.hooks import ok, refusal, unique
from tests.support.replies import result, run_id, status
from tests.support.upstream import Respond
from tests.support.vendors import AGENT_ID, CALLER, OUR_NUMBER
from tests.support.waiting import until

TOOLS = {
    "tools.yaml": """
tools:
  book:
    description: Book a slot.
    deadline: 10
    parameters: &slot {slot: {description: The slot.}}
    http: &post {method: POST, url: "UPSTREAM/book/{slot}"}
  book_once: {description: Once a call., rerun: never, parameters: *slot, http: *post}
  log_in:
    description: Log in.
    http: {method: POST, url: UPSTREAM/login}
    remember: {customer: id, session: access_token}
  book_for_customer:
    description: Needs the login.
    prerequisites: [log_in]
    parameters: *slot
    http: {method: POST, url: "UPSTREAM/book/{slot}", body: {customer: "{customer}"}}
"""
}
BOOKED = {"confirmation": "B-41"}


def new_slot(site, *replies):
    slot = unique("slot")
    site.upstream.on(f"/book/{slot}", *replies or [BOOKED])
    return {"slot": slot}


def sent(site, slot):
    return site.upstream.received(f"/book/{slot['slot']}")


def let_go(site, *run_ids):
    """Waits until these runs are only lingering in Redis, then skips every such wait."""

    def lingers(key):
        return 0 < site.redis.pttl(key) <= LINGER_SECONDS * 1000

    names = [keys.RUN + each for each in run_ids]
    until(lambda: all(lingers(name) or not site.redis.exists(name) for name in names))
    for key in [*names, *site.redis.keys(keys.LEDGER + "*")]:
        if lingers(key):
            site.redis.delete(key)


class Conversation:
    def __init__(self, site):
        self.site, self.vendor = site, site.vendors["vapi"]
        self.call, self.runs = self.vendor.add_call(), []

    def use(self, tool, arguments=None):
        self.told, reply = self.site.use_tool("vapi", self.call.id, tool, arguments)
        return reply

    def run(self, tool, arguments=None):
        self.use(tool, arguments)
        known = self.site.known(self.call.id)
        self.runs = list(known.runs)
        until(lambda: self.site.deployment.run(self.runs[-1]).told)
        return self.site.deployment.finished(self.runs[-1])

    def end_and_leave_redis(self):
        self.site.report(*self.vendor.end_events(self.call.finish()))
        record = self.site.ended(self.call.id)
        until(lambda: not self.site.redis.exists(keys.CALL + record["id"]))
        let_go(self.site, *self.runs)


@pytest.fixture
def talk(site):
    return Conversation(site)


def replay(site, run):
    return site.deployment.api("POST", f"/runs/{run.id}/replay")


def test_a_repeat_after_its_call_has_left_redis_is_not_run_again(site, talk):
    slot = new_slot(site)
    talk.run("book", slot)
    talk.end_and_leave_redis()

    talk.use("book", slot)

    assert "ended" in talk.told
    assert len(sent(site, slot)) == 1
    assert site.ended(talk.call.id)["outcome"] == "completed"


def test_rerun_never_holds_after_the_call_has_left_redis(site, talk):
    talk.run("book_once", new_slot(site))
    talk.end_and_leave_redis()
    other, late = new_slot(site), new_slot(site)

    talk.use("book", other)
    talk.use("book_once", late)

    assert (len(sent(site, other)), len(sent(site, late))) == (1, 0)


def test_a_replay_needs_no_prerequisite_again_and_keeps_its_variables(site, talk):
    site.upstream.on("/login", {"id": 41, "access_token": "tok-9f8e7d6c5b"})
    slot = new_slot(site, Respond(status=403), BOOKED)
    talk.run("log_in")
    failed = talk.run("book_for_customer", slot)
    talk.end_and_leave_redis()

    again = ok(replay(site, failed), 202)["id"]

    assert site.deployment.finished(again).status == "succeeded"
    assert ok(replay(site, failed), 202)["id"] == again
    assert [request.json for request in sent(site, slot)] == [{"customer": 41}] * 2
    replayed = site.deployment.run(failed.id)
    assert (replayed.trouble, replayed.ring_back) == (None, "replayed")


@pytest.mark.parametrize("has_run_since", [False, True])
def test_a_replay_heeds_rerun_never(site, talk, has_run_since):
    slot = new_slot(site, Respond(status=403), BOOKED)
    failed = talk.run("book_once", slot)
    if has_run_since:
        talk.run("book_once", new_slot(site))
    talk.end_and_leave_redis()

    reply = replay(site, failed)

    if has_run_since:
        assert refusal(reply, 409)["code"] == "once_per_call"
    else:
        assert site.deployment.finished(ok(reply, 202)["id"]).status == "succeeded"
    assert len(sent(site, slot)) == 2 - has_run_since


def test_check_status_finds_a_run_in_sql_for_its_own_call_only(site, talk):
    run = talk.run("book", new_slot(site))
    talk.end_and_leave_redis()
    stranger = Conversation(site)

    stranger.use("check_status", {"reference": run.id})
    let_go(site, run.id)
    talk.use("check_status", {"reference": run.id})

    assert "B-41" not in stranger.told
    assert "B-41" in talk.told


@pytest.mark.parametrize(("first", "requests"), [(BOOKED, 1), (Respond(status=403), 2)])
def test_an_api_key_still_names_its_run(site, first, requests):
    host, slot, key = site.deployment, new_slot(site, first, BOOKED), unique("key")

    def submit(arguments):
        body = {"tool": "book", "arguments": arguments}
        return host.api("POST", "/runs", body, {"Idempotency-Key": key})

    ids = set()
    for _ in range(3):
        ids.add(host.finished(submit(slot).json()["id"]).id)
        let_go(site, *ids)

    assert len(ids) == len(sent(site, slot)) == requests
    assert refusal(submit(new_slot(site)), 409)["code"] == "other_arguments"


def test_an_agents_key_still_names_its_run(site):
    host, slot, headers = site.deployment, new_slot(site), {"Idempotency-Key": "1"}
    first = host.call("book", slot, headers=headers)
    until(lambda: host.run(first).told and site.redis.ttl(keys.RUN + run_id(first)) > 0)
    site.redis.delete(keys.RUN + run_id(first))  # As happens after a minute.

    again = host.call("book", slot, headers=headers)

    assert (status(again), run_id(again)) == ("succeeded", run_id(first))
    assert "B-41" in result(again)
    assert len(sent(site, slot)) == 1


def test_a_dials_key_still_names_its_call(site):
    order = {"platform": "vapi", "agent_id": AGENT_ID, "from": OUR_NUMBER, "calling_hours": "any"}
    headers = {"Idempotency-Key": unique("lead")}

    def dial(to):
        return site.deployment.api("POST", "/calls", order | {"to": to}, headers)

    call = site.calls.require(dial(CALLER).json()["id"])
    [theirs] = until(lambda: site.placed(call))
    site.deployment.finished(call.runs[0])
    site.report(*site.vendors["vapi"].end_events(theirs.finish()))
    until(lambda: not site.redis.exists(keys.CALL + call.id))
    let_go(site, *call.runs)

    again = dial(CALLER).json()

    assert (again["id"], again["outcome"]) == (call.id, "completed")
    assert refusal(dial("+12025550143"), 409)["code"] == "other_arguments"
    assert len(site.placed(call)) == 1

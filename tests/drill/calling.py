"""Works a call list on a ten-line platform while processes die. The platform's log judges it."""

import contextlib
import random
import time
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from connector.redis import keys
from tests.call_lists.lists import Lists
from tests.calls.exchange import Exchange
from tests.drill.faults import Faults, process_name
from tests.drill.report import Report, crashes
from tests.support.deployment import ROOT, Deployment
from tests.support.hooks import ok
from tests.support.vendors import Vendors
from tests.support.vendors.base import NUMBER_ID
from tests.support.waiting import until

KINDS = ("twice", "out of hours", "after opt-out", "over its lines", "no result", "wrong", "crash")
LINES, LISTS_LINES, ATTEMPTS = 10, 8, 2
TOKYO = ZoneInfo("Asia/Tokyo")
SCRIPTS = (*[["completed"]] * 7, ["voicemail"], ["no_answer", "completed"], ["busy", "no_answer"])
CONTACTS_A_FAULT = 140
BREAK_FROM = 1000  # With this many contacts, the hours also close for a minute on the way.
ON_ITS_WAY = 2  # Seconds that a dial which has passed its checks may take to arrive.
STALLED = 150  # Seconds without progress, after which the drill stops waiting.


class CallingFaults(Faults):
    def _call_without_sql(self, seconds):
        time.sleep(seconds)

    def _aim_at_worker(self, fault):
        client = self._redis.client

        def busy():
            for worker in self._deployment.workers:
                if client.scard(keys.PROCESS_RUNS + (process_name(client, worker) or "")):
                    return worker
            return None

        worker = None
        with contextlib.suppress(AssertionError):  # A miss shows in the report.
            worker = until(busy, 5, 0.002)
        self._aim(fault, lambda: int(worker is not None))
        return worker or self._deployment.worker


def run_calling(count, seed, postgres):
    """It kills `postgres`. A tenth more contacts live where it is night, and must go on waiting."""
    rng = random.Random(seed)
    plan = {f"+8133{index:07}": rng.choice(SCRIPTS) for index in range(count)}
    asleep = [f"+55113{index:07}" for index in range(count // 10)]
    with Vendors("vapi") as vendors, contextlib.ExitStack() as stack:
        vapi = vendors["vapi"]
        vapi.handle_error = lambda *_: None  # A killed worker resets its sockets.
        environment = vendors.environment | {
            "DATABASE_URL": postgres.new_database(),
            "PYTHONPATH": str(ROOT),
            "VAPI_MAX_CALLS": str(LISTS_LINES),
            "CONNECTOR_CALL_POLL_SECONDS": "2",
            "CONNECTOR_UNKNOWN_DIAL_SECONDS": "8",
        }
        deployment = stack.enter_context(Deployment({}, environment, webs=2, workers=2))
        answered = Counter()

        def answer(call):
            answered[call.person] += 1
            return plan.get(call.person, ["completed"])[: answered[call.person]][-1]

        exchange = stack.enter_context(Exchange(vapi, deployment.url, LINES, answer, 0.3))
        hours, closed = _hours(with_break=count >= BREAK_FROM)
        phones = rng.sample([*plan, *asleep], len(plan) + len(asleep))
        settings = {"platform": "vapi", "from": NUMBER_ID, "calling_hours": hours}
        call_list = Lists(deployment).new(phones, attempts=ATTEMPTS, retry_minutes=0.05, **settings)
        call_list.do("start")

        faults = CallingFaults(deployment, postgres, lambda: len(exchange.live), rng)
        schedule = [faults.kill_worker, faults.kill_redis, faults.kill_postgres]
        if count >= CONTACTS_A_FAULT:
            schedule += [faults.kill_worker] * 3 + faults.schedule(count // CONTACTS_A_FAULT)
            rng.shuffle(schedule)
        opted_out = {}
        for number, fault in enumerate(schedule):
            _wait(lambda: len(exchange.rung_at), 1 + count * number // (len(schedule) + 1))
            for phone in rng.sample(list(plan), max(count // 20 // len(schedule), 2)):
                ok(deployment.api("POST", "/do-not-call", {"number": phone}), 201)
                opted_out.setdefault(phone, time.time())
            fault()
            deployment.wait_until_ready()
            until(lambda: deployment.api("GET", call_list.path).ok, 60, 0.2)
        _wait(lambda: call_list.get()["counts"]["finished"], count)

        contacts = list(_pages(deployment, f"{call_list.path}/contacts"))
        events = _pages(deployment, "/events", type="contact.finished")
        told = Counter(event["data"]["number"] for event in events)
        rings = defaultdict(list)
        for call_id, at in exchange.rung_at.items():
            rings[vapi.calls[call_id].person].append(at)
        violations = [*crashes(deployment.log.read_text())]
    for contact in contacts:
        phone = contact["number"]
        found = judge(contact, plan.get(phone), rings[phone], opted_out.get(phone), closed)
        violations += [(kind, f"{contact}, rung at {rings[phone]}") for kind in found]
        if told[phone] != (phone in plan):
            violations.append(("no result", f"{phone} had {told[phone]} events"))
    dials = Counter(call.metadata["connector_call_id"] for call in vapi.dialled)
    violations += [("twice", call_id) for call_id, times in dials.items() if times > 1]
    if exchange.most_live > LISTS_LINES:
        violations.append(("over its lines", f"{exchange.most_live} calls were live"))
    counts = {
        "Contacts": Counter(contact["outcome"] or contact["status"] for contact in contacts),
        "The platform": Counter({"rings": len(vapi.dialled), "live at most": exchange.most_live}),
    }
    return Report(counts, faults.strikes, violations)


def judge(contact, script, rings, opted_out, closed):
    """The kinds of violation. A contact without a `script` lives where it is night."""
    if script is None or any(closed[0] + ON_ITS_WAY < at < closed[1] for at in rings):
        yield from ["out of hours"] if rings else []
        return
    if len(rings) > min(len(script), contact["attempts"]):
        yield "twice"
    if opted_out and any(at > opted_out + ON_ITS_WAY for at in rings):
        yield "after opt-out"
    outcome = contact["outcome"]
    if contact["status"] != "finished":
        yield "no result"
    elif outcome == "do_not_call":
        yield from [] if opted_out else ["wrong"]
    elif outcome != "unknown" and (outcome, len(rings)) != (script[-1], len(script)):
        yield "wrong"


def _hours(with_break):
    """In Tokyo's time, with when the break begins and ends."""
    now = datetime.now(TOKYO).replace(second=0, microsecond=0)
    opens, pauses, resumes, closes = (now + timedelta(minutes=m) for m in (-60, 2, 3, 300))
    if not with_break:
        return f"{opens:%I:%M%p}-{closes:%I:%M%p}", (0, 0)
    spans = f"{opens:%I:%M%p}-{pauses:%I:%M%p}, {resumes:%I:%M%p}-{closes:%I:%M%p}"
    return spans, (pauses.timestamp(), resumes.timestamp())


def _wait(measure, goal):
    """Until the goal is reached, or nothing moves any more: the judge then says what is missing."""
    with contextlib.suppress(AssertionError):
        while (reached := measure()) < goal:
            until(lambda reached=reached: measure() != reached, STALLED, 0.25)


def _pages(deployment, path, **query):
    cursor = ""
    while cursor is not None:
        page = ok(deployment.api("GET", path, params={"limit": 200, "cursor": cursor, **query}))
        yield from page["data"]
        cursor = page["next_cursor"]

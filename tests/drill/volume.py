"""Many whole calls on a small Redis, while the only subscriber is down."""

import contextlib
import http.client
import json
import random
import string
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from connector.events.event import EVENT_TYPES
from connector.settings import KIB, LINGER_SECONDS
from tests.drill.report import Report, crashes
from tests.drill.subscriber import Subscriber
from tests.support.deployment import ROOT, TOOL_TOKEN, Deployment, free_port
from tests.support.hooks import ok, subscribe
from tests.support.upstream import Respond, Upstream
from tests.support.waiting import until

KINDS = ("not served", "not listed", "memory grew", "not replayed", "not delivered", "crash")
SMALL_REDIS = ("--maxmemory", "25mb", "--maxmemory-policy", "noeviction")
EVENT_SECRET = "event-secret-for-the-drill"
LINES = 8  # Requests at once.
CALLS_A_LINE = 25  # They stay open together, so that none ends in the instant of its answer.
TRANSCRIPT_BYTES = 10 * KIB
# An ended call leaves a few numbers in Redis for an hour or two, to know a late repeat by.
MOST_BYTES_A_CALL = 100
FIXED_BYTES = 600 * KIB  # Scripts, statistics and the like, which Redis keeps once they are used.


def run_volume(count, database_url):
    port = free_port()
    with Upstream() as upstream, _deployment(upstream, database_url) as deployment:
        subscribe(deployment, f"http://127.0.0.1:{port}/", None, EVENT_TYPES, rate=1000)
        upstream.on("/book", Respond(status=422), {"booked": True})
        failed = deployment.finished(deployment.call("book", {"reference": "first"}))
        memory = Counter({"at the start": _kilobytes(deployment)})
        served, started = Counter(), time.monotonic()
        for quarter in range(1, 5):
            served += _make_calls(
                deployment, range(count * (quarter - 1) // 4, count * quarter // 4)
            )
            memory[f"at {quarter}/4"] = _kilobytes(deployment)
        seconds = Counter({"making calls": round(time.monotonic() - started)})

        allowed = memory["at the start"] + (FIXED_BYTES + MOST_BYTES_A_CALL * count) // KIB
        rested_by = time.monotonic() + 3 * LINGER_SECONDS
        listed = _listed(deployment)
        with contextlib.suppress(AssertionError):
            until(lambda: _kilobytes(deployment) <= allowed, rested_by - time.monotonic(), 0.5)
        memory["at rest"] = _kilobytes(deployment)
        memory["at most"] = deployment.redis.client.info("memory")["used_memory_peak"] // KIB

        replay = deployment.api("POST", f"/runs/{failed.id}/replay")
        replayed = deployment.finished(replay.json()["id"]).status if replay.ok else replay.text
        deployment.process.archiver.catch_up()
        logged = {event["id"]: event["type"] for event in _pages(deployment, "/events")}
        with Subscriber(port) as subscriber:
            started = time.monotonic()
            missing = subscriber.wait_for(logged)
            seconds["delivering"] = round(time.monotonic() - started)
        violations = crashes(deployment.log.read_text())

    types = Counter(logged.values())
    each_once = types["call.started"] == types["call.ended"] == types["run.succeeded"] - 1 == count
    checks = {
        "not served": served == {"succeeded": count, "reported": count},
        "not listed": listed == {"calls with their transcripts": count, "runs": count + 1},
        "memory grew": memory["at rest"] <= allowed,
        "not replayed": (failed.status, replayed) == ("failed", "succeeded"),
        "not delivered": each_once and not missing,
    }
    counts = {
        "Served": served,
        "Listed": listed,
        "Redis's KB": memory,
        "The first action": Counter([failed.status.value, f"{replayed} on replay"]),
        "Events": types,
        "The subscriber": Counter(posts=subscriber.received.total(), missing=len(missing)),
        "Seconds": seconds,
    }
    violations += [(kind, "see the figures") for kind, held in checks.items() if not held]
    return Report(counts, [], violations)


def _deployment(upstream, database_url):
    shared = {"description": "For the drill.", "parameters": {"reference": "string"}}
    tools = {
        "book": shared | {"http": {"url": f"{upstream.url}/book"}},
        "find": shared | {"kind": "lookup", "reply": "Found {reference}."},
    }
    environment = {
        "DATABASE_URL": database_url,
        "PYTHONPATH": str(ROOT),
        "VAPI_API_URL": upstream.url,
        "VAPI_WEBHOOK_SECRET": EVENT_SECRET,
    }
    files = {"volume.json": json.dumps({"tools": tools})}
    return Deployment(files, environment, redis_options=SMALL_REDIS)


def _kilobytes(deployment):
    """Without the buffers of its connections and its log, which come and go."""
    memory = deployment.redis.client.info("memory")
    buffers = memory["mem_clients_normal"] + memory["mem_not_counted_for_evict"]
    return (memory["used_memory"] - buffers) // KIB


def _make_calls(deployment, numbers):
    with ThreadPoolExecutor(LINES) as lines:
        shares = [numbers[line::LINES] for line in range(LINES)]
        return sum(lines.map(lambda share: _use_line(deployment.port, share), shares), Counter())


def _use_line(port, numbers):
    """As Vapi does. Every other call's request is an action."""
    served = Counter()
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as line:

        def post(path, token, **message):
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            line.request("POST", path, json.dumps({"message": message}).encode(), headers)
            reply = line.getresponse()
            reply.read()
            return reply

        def ask(number):
            call = {"id": f"call-{number}"}
            tool = "book" if number // LINES % 2 else "find"
            request = {"id": f"t{number}", "name": tool, "arguments": {"reference": f"r{number}"}}
            reply = post(
                "/vapi/tools", TOOL_TOKEN, type="tool-calls", call=call, toolCallList=[request]
            )
            served[reply.headers.get("X-Connector-Status", f"HTTP {reply.status}")] += 1

        def report(number):
            call = {"id": f"call-{number}"}
            report = {"call": call, "artifact": {"transcript": _transcript(call["id"])}}
            reply = post("/vapi/events", EVENT_SECRET, type="end-of-call-report", **report)
            served["reported" if reply.status == 200 else f"report got {reply.status}"] += 1

        for step in range(len(numbers) + CALLS_A_LINE):
            if step < len(numbers):
                ask(numbers[step])
            if step >= CALLS_A_LINE:
                report(numbers[step - CALLS_A_LINE])
    return served


def _speech():
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 8))) for _ in range(2000)]
    return " ".join(rng.choices(words, k=20_000))


SPEECH = _speech()


def _transcript(call_id):
    start = random.Random(call_id).randrange(len(SPEECH) - TRANSCRIPT_BYTES)
    return f"User: {SPEECH[start : start + TRANSCRIPT_BYTES]}."


def _pages(deployment, path):
    query = {"limit": 100}
    while True:
        page = ok(deployment.api("GET", path, params=query))
        yield from page["data"]
        if not page["next_cursor"]:
            return
        query["cursor"] = page["next_cursor"]


def _listed(deployment):
    deployment.process.archiver.catch_up(60)
    whole = {
        call["id"]
        for call in _pages(deployment, "/calls")
        if call["transcript"] == _transcript(call["platform_call_id"])
    }
    runs = {run["id"] for run in _pages(deployment, "/runs")}
    return Counter({"calls with their transcripts": len(whole), "runs": len(runs)})

"""A hostile neighbour misbehaves, while healthy tools are called beside it."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import requests

from connector.settings import Settings
from tests.support import hostile
from tests.support.deployment import new_call_id

HARMED = "harmed by the neighbour"
HEALTHY = ("http_action", "zap_action", "http_lookup")
WAYS = ("exit", "eat_memory", "hang", "spin")  # A crash would cut the last two short.
DEAD_TOOLS = 3
DEAD_REQUESTS = Settings().live_slots * 5 // 2  # More than both workers have slots for.
DEAD_TIMEOUT = 10
HARM_LASTS = 12  # A dead upstream holds its slots, and a hung function its process, for less.
PYTHON_IS_BACK_WITHIN = 20
LATEST_ANSWER = 3  # The default deadline, and a second for this process's own delays.


class Answered(NamedTuple):
    tool: str
    status: str
    asked_at: float
    answered_at: float


def ask(deployment, tool):
    call_id, asked_at = new_call_id(), time.monotonic()
    try:
        reply = deployment.call(tool, {"reference": call_id}, call_id)
        status = reply.headers.get("X-Connector-Status", f"HTTP {reply.status_code}")
    except requests.RequestException as error:
        status = type(error).__name__
    return Answered(tool, status, asked_at, time.monotonic())


def healthy_tools(upstream):
    """Each has the default deadline, and a `patient_` twin with a long one."""

    def answer_as_a_zap(request):
        answer = {"url": request.json["callback_url"], "json": {"result": "Done."}, "timeout": 30}
        threading.Thread(target=requests.post, kwargs=answer, daemon=True).start()
        return {"status": "success"}

    upstream.on("/healthy", {"done": True})
    upstream.on("/zap", answer_as_a_zap)
    http = {"http": {"url": f"{upstream.url}/healthy"}}
    handlers = (http, {"zap": {"url": f"{upstream.url}/zap"}}, http | {"kind": "lookup"})
    tools = {}
    for name, handler in zip(HEALTHY, handlers, strict=True):
        tools[name] = {"description": "Work.", "parameters": {"reference": "string"}, **handler}
        tools[f"patient_{name}"] = tools[name] | {"deadline": 8}
    return tools


def hostile_files(dead_url):
    dead = hostile.dead_tools(dead_url, DEAD_TOOLS, timeout=DEAD_TIMEOUT)
    return {"hostile.py": hostile.PYTHON_TOOLS, "dead.json": dead}


def run_neighbour(deployment, other_workspace):
    """Returns counts and violations. The healthy tools are in both workspaces."""
    over = threading.Event()

    def keep_asking(tool, site=deployment):
        answers = []
        while True:
            is_last = over.wait(0.2)
            answers.append(ask(site, tool))
            if is_last:
                return answers

    def misbehave(kind):
        return [ask(deployment, way + kind) for way in WAYS]

    with ThreadPoolExecutor(DEAD_REQUESTS) as agents:
        healthy = [agents.submit(keep_asking, tool) for tool in HEALTHY]
        healthy += [agents.submit(keep_asking, tool, other_workspace) for tool in HEALTHY]
        python = [agents.submit(keep_asking, tool) for tool in ("healthy_action", "healthy_lookup")]
        try:
            began = time.monotonic()
            pythons = [agents.submit(misbehave, kind) for kind in ("", "_action")]
            attacks = []
            for number in range(DEAD_REQUESTS):
                attacks.append(agents.submit(ask, deployment, f"dead_{number % DEAD_TOOLS}"))
                time.sleep(0.01)
            attacked = [attack.result() for attack in attacks]
            attacked += [answer for each in pythons for answer in each.result()]
            time.sleep(HARM_LASTS)
        finally:
            over.set()
    answers = [answer for asking in healthy for answer in asking.result()]
    python_answers = [asking.result() for asking in python]
    away = max(_seconds_away(asked, began) for asked in python_answers)
    longest = max(answer.answered_at - answer.asked_at for answer in answers)

    counts = {
        "The neighbour was told": Counter(answer.status for answer in attacked),
        "Beside the neighbour, agents were told": Counter(answer.status for answer in answers),
        "Milliseconds": Counter(
            {
                "their longest wait": round(longest * 1000),
                "the longest that a Python tool was away": round(away * 1000),
            }
        ),
    }
    due = answers + [asked[-1] for asked in python_answers]
    harms = [f"{each.tool} was {each.status}" for each in due if each.status != "succeeded"]
    harms += [
        f"the hostile {each.tool} was {each.status}"
        for each in attacked
        if each.status not in ("failed", "unknown", "pending")
    ]
    if longest > LATEST_ANSWER:
        harms.append(f"a healthy tool's answer took {longest:.1f} s")
    if away > PYTHON_IS_BACK_WITHIN:
        harms.append(f"healthy Python tools were away for {away:.0f} s")
    return counts, [(HARMED, harm) for harm in harms]


def _seconds_away(answers, began):
    """The longest stretch without a success."""
    successes = [answer.answered_at for answer in answers if answer.status == "succeeded"]
    times = sorted([began, *successes, answers[-1].answered_at])
    return max(later - earlier for earlier, later in pairwise(times))

"""Runs one drill: waves of actions with a fault in the middle of each, then a person's replays."""

import contextlib
import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from connector.redis import keys
from connector.runs.record import UNFINISHED, decode_run
from tests.drill.agents import Agents
from tests.drill.bookings import Bookings, QuietUpstream
from tests.drill.faults import Faults, Strike
from tests.drill.judge import judge
from tests.drill.plan import plan_actions, tool_file
from tests.support.deployment import ROOT, Deployment
from tests.support.waiting import until

ACTIONS_A_WAVE = 150
ACTIONS_A_SECOND = 50
LONGEST_SETTLING = 150
# Too little for all the runs, so that repeats must also be known after history has dropped them.
HISTORY_MB_AN_ACTION = 0.001


@dataclass(frozen=True)
class Report:
    counts: dict[str, Counter]
    strikes: list[Strike]
    violations: list[tuple[str, str]]


def run_drill(count, seed):
    rng = random.Random(seed)
    actions = plan_actions(count, rng)
    bookings = Bookings(actions)
    environment = {
        "CONNECTOR_HISTORY_MB": str(count * HISTORY_MB_AN_ACTION),
        "PYTHONPATH": str(ROOT),  # This tree, wherever the package was installed from.
    }
    with QuietUpstream() as upstream:
        upstream.on("/book", bookings)
        tools = {"drill.json": json.dumps(tool_file(upstream.url))}
        with Deployment(tools, environment, webs=2, workers=2) as deployment:
            agents = Agents(deployment)
            faults = Faults(deployment, agents, rng)
            _send(actions, agents, faults.schedule(max(count // ACTIONS_A_WAVE, 1)))
            replays = _replay_failures(deployment)
            stored = _read_back(deployment.redis.client)
            logged = deployment.log.read_text()

    runs = {run.id: run for run in map(decode_run, stored)}
    kills = [strike.at for strike in faults.strikes if strike.fault == "kill worker"]
    violations = list(judge(actions, bookings.log, runs, agents.told, kills))
    arrivals = [arrival for arrivals in bookings.log.values() for arrival in arrivals]
    counts = {
        "Sent": Counter(
            actions=count,
            requests=len(agents.told) + len(agents.unanswered),
            unanswered=len(agents.unanswered),
        ),
        "Agents were told": Counter(told.status for told in agents.told),
        "Replays of failed runs": replays,
        "Upstream": Counter(
            arrivals=len(arrivals), bookings=sum(bool(arrival.booking) for arrival in arrivals)
        ),
        "Runs": Counter(run.status.value for run in runs.values()),
        "Of those runs": Counter(
            {
                "lost their worker": sum("losses" in json.loads(raw) for raw in stored),
                "were tried again": sum(run.attempts > 1 for run in runs.values()),
                "had left history": sum(run.history == "trimmed" for run in runs.values()),
            }
        ),
    }
    crashes = [line for line in logged.splitlines() if _is_crash(line)]
    return Report(counts, faults.strikes, violations + [("crash", line) for line in crashes])


def _send(actions, agents, schedule):
    with ThreadPoolExecutor(1) as striker:
        for number, fault in enumerate(schedule):
            wave = actions[number :: len(schedule)]
            _pace(agents, wave[: len(wave) // 2])
            striking = striker.submit(fault)
            _pace(agents, wave[len(wave) // 2 :])
            striking.result()
    agents.join()


def _pace(agents, actions):
    for action in actions:
        agents.start(action)
        time.sleep(1 / ACTIONS_A_SECOND)


def _replay_failures(deployment):
    """A person may trust that a failed run did nothing, and run it again."""
    runs = map(decode_run, _read_back(deployment.redis.client))
    replies = [
        deployment.api("POST", f"/runs/{run.id}/replay") for run in runs if run.status == "failed"
    ]
    return Counter("taken" if reply.ok else reply.json()["error"]["code"] for reply in replies)


def _read_back(client):
    """Every run's record, by key: one that has left history is in no index."""

    def unfinished():
        with client.pipeline() as at_once:
            for status in UNFINISHED:
                at_once.zcard(keys.RUNS + status)
            return sum(at_once.execute())

    with contextlib.suppress(AssertionError):  # The judge names each run that is left.
        until(lambda: not unfinished(), LONGEST_SETTLING, 0.2)
    return [raw for raw in client.mget(client.keys(keys.RUN + "*")) if raw]


def _is_crash(line):
    return line.startswith("Traceback") or '.crashed"' in line or '.failed"' in line

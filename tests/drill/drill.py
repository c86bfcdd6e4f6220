"""Runs one drill: waves of actions with a fault in each, a hostile neighbour, then replays."""

import contextlib
import json
import random
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

from tests.drill import judge, neighbour
from tests.drill.bookings import Bookings, QuietUpstream
from tests.drill.business import Business
from tests.drill.faults import Faults
from tests.drill.plan import plan_actions, tool_file
from tests.drill.report import Report, crashes
from tests.drill.subscriber import Subscriber
from tests.support.deployment import ROOT, Deployment
from tests.support.hostile import dead_upstream

NEEDED_SQL = "needed SQL"
KINDS = (*judge.KINDS, NEEDED_SQL, neighbour.HARMED, "crash")
ACTIONS_A_WAVE = 150
ACTIONS_A_SECOND = 50


def run_drill(count, seed, postgres, *, with_neighbour=True):
    """It kills `postgres`, so nothing else may be using that."""
    rng = random.Random(seed)
    actions = plan_actions(count, rng)
    bookings = Bookings(actions)
    environment = {
        "DATABASE_URL": postgres.new_database(),
        "PYTHONPATH": str(ROOT),  # This tree, wherever the package was installed from.
    }
    with contextlib.ExitStack() as stack:
        upstream = stack.enter_context(QuietUpstream())
        upstream.on("/book", bookings)
        files = {
            "drill.json": json.dumps(tool_file(upstream.url)),
            "healthy.json": neighbour.healthy_tools(upstream),
        }
        if with_neighbour:
            files |= neighbour.hostile_files(stack.enter_context(dead_upstream()))
        deployment = stack.enter_context(Deployment(files, environment, webs=2, workers=2))
        # Each workspace is a business of its own, whose names, call ids and keys may be the same.
        businesses = [Business(deployment, actions, bookings, stack.enter_context(Subscriber()))]

        def waiting():
            return sum(len(business.agents.waiting) for business in businesses)

        faults = Faults(deployment, postgres, waiting, rng)
        _send(businesses, faults.schedule(max(count // ACTIONS_A_WAVE, 1)))
        findings = [_without_sql(faults.told_without_sql)]
        if with_neighbour:
            findings.append(neighbour.run_neighbour(deployment))
        kills = [strike.at for strike in faults.strikes if strike.fault == "kill worker"]
        for business in businesses:
            business.repeat_late()
            business.replay_failures()
        findings = [*(business.audit(kills) for business in businesses), *findings]
        violations = crashes(deployment.log.read_text())

    totals = defaultdict(Counter)
    for counts, found in findings:
        violations += found
        for title, numbers in counts.items():
            totals[title].update(numbers)
    return Report(dict(totals), faults.strikes, violations)


def _send(businesses, schedule):
    plans = [[(each.agents, action) for action in each.actions] for each in businesses]
    together = list(zip(*plans, strict=True))  # So that workspaces send namesakes at one moment.
    with ThreadPoolExecutor(1) as striker:
        for number, fault in enumerate(schedule):
            wave = together[number :: len(schedule)]
            _pace(wave[: len(wave) // 2])
            striking = striker.submit(fault)
            _pace(wave[len(wave) // 2 :])
            striking.result()
    for business in businesses:
        business.agents.join()


def _pace(wave):
    for namesakes in wave:
        for agents, action in namesakes:
            agents.start(action)
        time.sleep(1 / ACTIONS_A_SECOND)


def _without_sql(told):
    wrong = [f"{count} were {status}" for status, count in told.items() if status != "succeeded"]
    return {"Without SQL, agents were told": told}, [(NEEDED_SQL, each) for each in wrong]

"""Runs one drill: waves of actions with a fault in each, a hostile neighbour, then replays."""

import contextlib
import json
import math
import random
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

from tests.drill import judge, neighbour, plan, stepped
from tests.drill.bookings import Bookings, QuietUpstream
from tests.drill.business import Business
from tests.drill.faults import Faults
from tests.drill.report import Report, crashes
from tests.drill.subscriber import Subscriber
from tests.support.deployment import ROOT, Deployment, Workspace
from tests.support.hostile import dead_upstream

NEEDED_SQL = "needed SQL"
KINDS = (*judge.KINDS, stepped.OVERLAP, NEEDED_SQL, neighbour.HARMED, "crash")
WORKSPACES = ("default", "second")
ACTIONS_A_WAVE = 150
ACTIONS_A_SECOND = 50


def run_drill(count, seed, postgres, *, with_faults=True):
    """It kills `postgres`, so nothing else may be using that."""
    rng = random.Random(seed)
    each = count // len(WORKSPACES)
    in_steps = stepped.plan_actions(each // 4, rng)
    actions = plan.plan_actions(each - len(in_steps), rng)
    for number, action in enumerate(in_steps):  # Spread evenly, with those of one chair together.
        chair, place = divmod(number, stepped.SHARING_A_CHAIR)
        actions.insert(4 * stepped.SHARING_A_CHAIR * chair + place, action)
    environment = {
        "DATABASE_URL": postgres.new_database(),
        "PYTHONPATH": str(ROOT),  # This tree, wherever the package was installed from.
    }
    with contextlib.ExitStack() as stack:
        # Tool names, call ids and keys are the same in both. Each has its own upstream.
        bookings = {name: Bookings(actions, name) for name in WORKSPACES}
        desks = {name: stepped.Desk(in_steps) for name in WORKSPACES}
        ours, theirs = (_tools(stack, bookings[name], desks[name]) for name in WORKSPACES)
        files = {"drill.json": json.dumps({"tools": ours})}
        if with_faults:
            files |= neighbour.hostile_files(stack.enter_context(dead_upstream()))
        deployment = stack.enter_context(Deployment(files, environment, webs=2, workers=2))
        other = Workspace(deployment, WORKSPACES[1], theirs)
        businesses = {
            name: Business(
                site, actions, bookings[name], desks[name], stack.enter_context(Subscriber())
            )
            for name, site in zip(WORKSPACES, (deployment, other), strict=True)
        }

        def waiting():
            return sum(len(business.agents.waiting) for business in businesses.values())

        faults = Faults(deployment, postgres, waiting, rng)
        schedule = faults.schedule(max(count // ACTIONS_A_WAVE, 1))
        _send(businesses.values(), schedule if with_faults else [lambda: None])
        findings = [_without_sql(faults.told_without_sql)]
        if with_faults:
            findings.append(neighbour.run_neighbour(deployment, other))
        kills = [strike.at for strike in faults.strikes if strike.fault == "kill worker"]
        for business in businesses.values():
            business.repeat_late()
            business.replay_failures()
        findings = [*(business.audit(kills) for business in businesses.values()), *findings]
        traces = {name: business.traces() for name, business in businesses.items()}
        violations = [*crashes(deployment.log.read_text()), *judge.judge_sharing(traces)]

    totals = defaultdict(Counter)
    for counts, found in findings:
        violations += found
        for title, numbers in counts.items():
            totals[title].update(numbers)
    return Report(dict(totals), faults.strikes, violations)


def _tools(stack, bookings, desk):
    upstream = stack.enter_context(QuietUpstream())
    upstream.on("/book", bookings)
    upstream.on("/step", desk)
    return (
        plan.tools(upstream.url) | stepped.tools(upstream.url) | neighbour.healthy_tools(upstream)
    )


def _send(businesses, schedule):
    plans = [[(each.agents, action) for action in each.actions] for each in businesses]
    together = list(zip(*plans, strict=True))  # So that workspaces send namesakes at one moment.
    size = math.ceil(len(together) / len(schedule))
    with ThreadPoolExecutor(1) as striker:
        for number, fault in enumerate(schedule):
            wave = together[number * size : (number + 1) * size]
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
        time.sleep(len(namesakes) / ACTIONS_A_SECOND)


def _without_sql(told):
    wrong = [f"{count} were {status}" for status, count in told.items() if status != "succeeded"]
    return {"Without SQL, agents were told": told}, [(NEEDED_SQL, each) for each in wrong]

"""The drill's actions of three steps under a lock: their plan, their upstream and their judge."""

import threading
import time
from collections import Counter, defaultdict
from itertools import combinations

from connector.runs.progress import read_reference
from tests.drill import judge
from tests.drill.bookings import Arrival
from tests.drill.plan import PROMPT, REPEAT_AFTER, Action, Behaviour
from tests.support.upstream import Respond

TOOL = "stepped"
STEPS = ("hold", "book", "confirm")
TIMEOUT = 20
SHARING_A_CHAIR = 3
BETWEEN_STEPS = 0.6  # A lookup takes this long, so that a fault can fall between two actions.
OVERLAP = "lock held twice"
WEIGHTS = {
    Behaviour("slow", books=True, delay=0.3): 80,
    Behaviour("409", books=False, status=409): 7,
    Behaviour("429", books=False, status=429): 9,
    Behaviour("500 after booking", books=True, status=500, delay=0.2): 2,
    Behaviour("drop before booking", books=False, status=None): 2,
}


def plan_actions(count, rng):
    """Each has a behaviour for the first arrival of each step."""
    return [
        Action(
            reference=f"s{number}",
            tool=TOOL,
            by_key=rng.random() < 0.2,
            repeats=tuple(rng.choices(REPEAT_AFTER, k=rng.choice((0, 1, 2)))),
            behaviours=tuple(rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=len(STEPS))),
            chair=str(number // SHARING_A_CHAIR),
        )
        for number in range(count)
    ]


def tools(upstream_url):
    body = {"reference": "{reference}"}
    steps = [{"id": id, "http": {"url": f"{upstream_url}/step/{id}", "body": body}} for id in STEPS]
    steps.insert(1, {"id": "look", "http": {"method": "GET", "url": f"{upstream_url}/step/look"}})
    tool = {
        "description": "Book something in three steps.",
        "parameters": {"reference": "string", "chair": "string"},
        "timeout": TIMEOUT,
        "lock": "chair {chair}",
        "steps": steps,
    }
    return {TOOL: tool}


class Desk:
    """The upstream. It knows no key again, so a step that comes twice is done twice."""

    def __init__(self, actions):
        self.actions = {action.reference: action for action in actions}
        self.log = defaultdict(lambda: {step: [] for step in STEPS})  # By the action's reference.
        self._lock = threading.Lock()

    def __call__(self, request):
        if (step := request.path.rpartition("/")[2]) not in STEPS:
            return Respond({"free": True}, delay=BETWEEN_STEPS)
        action = self.actions[request.json["reference"]]
        run_id, _ = read_reference(request.headers["Idempotency-Key"])
        with self._lock:
            arrivals = self.log[action.reference][step]
            behaviour = PROMPT if arrivals else action.behaviours[STEPS.index(step)]
            arrivals.append(Arrival(run_id, behaviour, time.time(), behaviour.books and step))
        return Respond(
            {"done": step} if behaviour.status == 200 else {},
            behaviour.status or 200,
            {"Retry-After": 1} if behaviour.status == 429 else {},
            behaviour.delay,
            drop=behaviour.status is None,
        )


def audit(desk, runs, told, worker_kills):
    """Returns counts and violations. `runs` has each stored run of the tool by id."""
    found, spans = [], defaultdict(dict)
    for reference, log in desk.log.items():
        found += _judge_arrivals(reference, log)
        for arrival in sorted((each for step in STEPS for each in log[step]), key=_time):
            held = spans[desk.actions[reference].chair]
            began, _ = held.get(arrival.key, (arrival.at, None))
            held[arrival.key] = began, arrival.at + arrival.behaviour.delay
            if arrival.key not in runs:
                found.append((judge.LOST, f"{arrival.key} reached the upstream and has no record"))
    for run in runs.values():
        found += _judge_run(run, runs, desk.log[run.request.arguments["reference"]], worker_kills)
    for answer in told:
        found += judge.judge_status(answer, runs.get(answer.run_id))
    waited = set()
    for chair, held in spans.items():
        for first, second in combinations(sorted(held, key=held.get), 2):
            if held[second][0] < held[first][1]:
                found.append((OVERLAP, f"{first} and {second} both had chair {chair}"))
            elif second in runs and runs[second].created / 1000 < held[first][1]:
                waited.add(second)
    lost = [run for run in runs.values() if run.losses]
    counts = {
        "Runs of three steps": Counter(run.status.value for run in runs.values()),
        "Of the runs of three steps": Counter(
            {
                "waited for their lock": len(waited),
                "lost their worker": len(lost),
                "went on after that": sum(run.status == "succeeded" for run in lost),
            }
        ),
    }
    return counts, found


def _time(arrival):
    return arrival.at


def _judge_arrivals(reference, log):
    for step, before in zip(STEPS, (None, *STEPS), strict=False):
        if not all(arrival.behaviour.refuses for arrival in log[step][:-1]):
            yield judge.DUPLICATE, f"{reference}'s step {step} came again after it may have worked"
        if before and log[step] and not any(_worked(arrival) for arrival in log[before]):
            yield judge.UNSAFE_RETRY, f"{reference}'s step {step} came without {before}"


def _worked(arrival):
    return arrival.behaviour.status == 200


def _judge_run(run, runs, log, worker_kills):
    """What earlier runs of the same action did counts too, since a run goes on from them.

    The record of a request that Redis never took speaks only for that request.
    """
    chain = {id for id, other in runs.items() if other.created <= run.created}
    chain = chain if run.unadmitted is None else {run.id}
    arrivals = [arrival for step in STEPS for arrival in log[step] if arrival.key in chain]
    done = len({arrival.booking for arrival in arrivals if _worked(arrival)})
    is_clear = not any(arrival.behaviour.unclear for arrival in arrivals)
    agrees = {
        "succeeded": done == len(STEPS),
        "partial": is_clear and 0 < done < len(STEPS),
        "failed": is_clear and not done,
    }
    story = f"{run.id} is {run.status} after {[arrival.behaviour.name for arrival in arrivals]}"
    if not run.is_finished:
        yield judge.LOST, story
    elif run.status == "unknown":
        if not judge.has_cause_for_doubt(run, arrivals, worker_kills, TIMEOUT):
            yield judge.WRONG_STATUS, f"{story}, for no reason: {run.outcome.detail}"
    elif not agrees.get(run.status, True):
        yield judge.WRONG_STATUS, f"{story}: {run.outcome.detail}"

"""Holds the runs, and what agents were told, against the upstream's log."""

from collections import Counter, defaultdict
from itertools import combinations, pairwise, product

from tests.drill.plan import TOOLS

ENDINGS = ("succeeded", "partial", "failed")
DUPLICATE = "duplicate"
UNSAFE_RETRY = "unsafe retry"
LOST = "lost"
WRONG_STATUS = "wrong status"
CONTRADICTED = "contradicted"
WRONG_HISTORY = "wrong history"
SHARED = "shared"
KINDS = (DUPLICATE, UNSAFE_RETRY, LOST, WRONG_STATUS, CONTRADICTED, WRONG_HISTORY, SHARED)


def judge(actions, log, runs, told, worker_kills):
    """Yields (kind, description). `runs` has every stored run by id, and `log` each arrival."""
    arrivals_by_run = defaultdict(list)
    for action in actions:
        arrivals = log.get(action.reference, [])
        yield from _judge_arrivals(action, arrivals)
        for arrival in arrivals:
            arrivals_by_run[arrival.key].append(arrival)
    for run_id in arrivals_by_run.keys() - runs.keys():
        yield LOST, f"{run_id} reached the upstream and has no record"
    for run in runs.values():
        yield from _judge_run(run, arrivals_by_run[run.id], worker_kills)
    for answer in told:
        yield from _judge_answer(answer, runs.get(answer.run_id), log.get(answer.reference, []))


def judge_history(runs, events):
    """SQL has each run once, and one event for each change. `events` are oldest first."""
    types = defaultdict(list)
    for event in events:
        types[event.subject].append(event.type)
    for run_id, copies in Counter(run.id for run in runs).items():
        if copies > 1:
            yield WRONG_HISTORY, f"{run_id} is stored {copies} times"
    for run in runs:
        endings = [kind for kind in types[run.id] if kind != "run.unheard"]
        if run.is_finished and run.status != "refused" and endings[-1:] != [f"run.{run.status}"]:
            yield WRONG_HISTORY, f"{run.id} is {run.status}, and its events are {types[run.id]}"
    for call in {run.call for run in runs if run.call}:
        if "call.started" not in types[call]:
            yield WRONG_HISTORY, f"{call} never started"
    for subject, kinds in types.items():
        endings = [kind for kind in kinds if kind != "run.unheard"]
        if any(one == two for row in (kinds, endings) for one, two in pairwise(row)):
            yield WRONG_HISTORY, f"{subject} has an event twice: {kinds}"


def judge_sharing(traces):
    """`traces` has, for each workspace, the ids of runs that it met, by where it met them."""
    for (one, ours), (other, theirs) in combinations(traces.items(), 2):
        for (here, our_ids), (there, their_ids) in product(ours.items(), theirs.items()):
            for run_id in our_ids & their_ids:
                yield SHARED, f"{run_id} is in {one}'s {here} and in {other}'s {there}"


def _bookings(arrivals):
    return [arrival.booking for arrival in arrivals if arrival.booking]


def _judge_arrivals(action, arrivals):
    if len(bookings := _bookings(arrivals)) > 1:
        yield DUPLICATE, f"{action.reference} ({action.tool}) was booked {len(bookings)} times"
        return
    # From the first arrival that may have booked, only an idempotent action may come again, and
    # only under that arrival's key.
    doubt = None
    for arrival in arrivals:
        if doubt and not (action.idempotent and arrival.key == doubt.key):
            yield UNSAFE_RETRY, f"{action.reference} came again after: {doubt.behaviour.name}"
        if not (doubt or arrival.behaviour.refuses):
            doubt = arrival


def _judge_run(run, arrivals, worker_kills):
    timeout = TOOLS[run.tool]["timeout"]
    story = f"{run.id} is {run.status} after {[arrival.behaviour.name for arrival in arrivals]}"
    if not run.is_finished:
        yield LOST, story
    elif run.status == "succeeded":
        if _bookings(arrivals) != [run.outcome.data["confirmation"]]:
            yield WRONG_STATUS, story
    elif run.status == "failed":
        if not all(arrival.behaviour.refuses for arrival in arrivals):
            yield WRONG_STATUS, story
    elif run.status == "unknown" and not has_cause_for_doubt(run, arrivals, worker_kills, timeout):
        yield WRONG_STATUS, f"{story}, for no reason: {run.outcome.detail}"


def has_cause_for_doubt(run, arrivals, worker_kills, timeout):
    """Otherwise a host could pass by calling everything unknown."""
    created, finished = run.created / 1000, run.finished / 1000
    return (
        any(arrival.behaviour.unclear or arrival.behaviour.delay > timeout for arrival in arrivals)
        or any(created - 1 <= kill <= finished for kill in worker_kills)
        or finished - created >= timeout - 0.1
    )


def judge_status(answer, run):
    story = f"{answer.reference} was told {answer.status} of {answer.run_id}"
    if answer.status == "unknown":
        return  # It promises nothing, not even a record: Redis may have been away.
    if answer.status not in (*ENDINGS, "pending", "accepted"):
        yield CONTRADICTED, f"{story}: {answer.text}"
    elif run is None:
        yield LOST, f"{story}, which has no record"
    elif answer.status in ENDINGS and run.status != answer.status:
        yield CONTRADICTED, f"{story}, which is {run.status}"


def _judge_answer(answer, run, arrivals):
    story = f"{answer.reference} was told {answer.status} of {answer.run_id}"
    if found := list(judge_status(answer, run)):
        yield from found
    elif answer.status == "succeeded":
        if not any(booking in answer.text for booking in _bookings(arrivals)):
            yield CONTRADICTED, f"{story}, with a confirmation that is not its own"
    elif answer.status == "failed" and any(
        arrival.booking and arrival.at < answer.asked_at for arrival in arrivals
    ):
        yield CONTRADICTED, f"{story}, though it was booked by then"

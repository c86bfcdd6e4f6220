"""Runs that wait, for a Zap or a lock, and workers that die with steps in hand."""

import threading

import requests

from tests.support.deployment import new_call_id
from tests.support.hooks import ok, refusal
from tests.support.upstream import Respond
from tests.support.waiting import until


def sent(job, path):
    return until(lambda: job.received(path), 30)[0].json


def answer(request, **fields):
    return requests.post(request["callback_url"], json=fields, timeout=10)


def test_a_zap_answers_only_its_own_step_and_holds_no_worker(host, job):
    assert job.ask("zaps") == "pending"
    first = sent(job, "first")
    until(lambda: job.run.status == "waiting")
    assert job.run.owner is None

    ok(answer(first, result={"n": 1}))
    second = sent(job, "second")

    assert second["arguments"] == {"after": 1}
    refusal(answer(first, result={"n": 2}), 409)
    refusal(job.post("answer", result="For no step."), 409)
    ok(host.api("POST", f"/runs/{second['run_id']}/answer", {"status": "failed", "result": "No."}))
    assert job.ends() == "partial"
    assert job.run.outcome.error.endswith("Done: first. Not done: second. No.")


def test_a_zap_may_answer_before_its_hook_has_replied(job):
    def answer_first(request):
        ok(answer(request.json, result={"n": 1}))
        return {"status": "success"}

    job.on("first", answer_first)
    job.on("second", answer_first)
    job.ask("zaps")

    assert (job.ends(), job.paths) == ("succeeded", ["first", "second"])


def test_an_optional_zap_that_never_answers_is_passed(job):
    assert job.ask("ask_zap") == "succeeded"

    assert job.paths == ["who", "ticket"]
    assert [step.status for step in job.run.steps] == ["failed", "succeeded"]


def test_a_background_zap_is_not_waited_for_and_its_late_failure_counts(job):
    assert job.ask("pay_and_notify") == "succeeded"

    ok(answer(sent(job, "notify"), status="failed", result="Nobody was reached."))

    assert "Done: pay. Not done: notify." in job.run.outcome.error
    assert job.run.needs_person


def test_runs_with_one_lock_go_in_turn(host, job, new_job):
    gate, runs = threading.Event(), []
    job.on("free", lambda request: {"taken": bool(job.received("book"))})
    job.on("book", Respond({"id": 1}, gate=gate))
    for who in "abc":
        job.ask("book", new_call_id(), who=who)
        runs.append(job.run_id)
        until(lambda: job.run.locks)

    assert [host.run(each).owner is None for each in runs] == [False, True, True]
    other = new_job()
    other.ask("book", who="d")
    assert other.ends() == "succeeded"
    gate.set()

    ended = [host.finished(each) for each in runs]
    assert [run.status for run in ended] == ["succeeded", "failed", "failed"]
    assert ended[1].outcome.error == "That time is taken, b."
    assert ended[1].finished <= ended[2].finished
    assert job.paths == ["free", "book", "free", "free"]


def test_an_unknown_run_keeps_its_lock_until_it_is_settled(host, job):
    job.on("hold", Respond(drop=True))
    assert job.ask("hasty_hold") == "unknown"
    unknown = job.run_id

    assert job.ask("hasty_hold", new_call_id()) == "failed"
    assert "`lock`" in job.run.outcome.detail
    job.ask("stamp")
    until(lambda: job.run.blocked)
    assert "waits for a `lock`" in ok(host.api("GET", f"/runs/{job.run_id}"))["warnings"][0]
    ok(host.api("POST", f"/runs/{unknown}/settle", {"status": "failed"}))

    assert (job.ends(), job.paths) == ("succeeded", ["hold", "stamp"])


def test_a_worker_is_killed_between_steps_and_inside_them(host, new_job):
    gate = threading.Event()
    between, inside, holder = new_job(), new_job(), new_job()
    for job, tool, path in (
        (between, "slow_order", "slot"),
        (inside, "slow_order", "ship"),
        (holder, "book", "free"),
    ):
        job.on(path, Respond({}, gate=gate), {"id": path})
        job.ask(tool, who="a")
        until(lambda job=job, path=path: job.received(path))

    host.worker.kill()
    host.worker.start()
    holder.ask("stamp")

    assert (between.ends(), inside.ends(), holder.ends()) == ("succeeded", "unknown", "succeeded")
    gate.set()
    assert between.paths == ["stock", "pay", "slot", "slot", "ship"]
    assert holder.paths == ["free", "free", "book", "stamp"]
    assert [step.status for step in inside.run.steps] == [*["succeeded"] * 3, "unknown"]
    ok(inside.post("settle", status="succeeded"))
    assert (inside.ends(), inside.paths) == ("succeeded", ["stock", "pay", "slot", "ship"])

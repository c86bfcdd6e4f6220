"""The run's scripts, in any order, against a real Redis whose clock the test moves."""

import hashlib
import itertools
import json
import re
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from connector.model import AnswerStatus, Kind, Reaction, Rerun, RunStatus
from connector.redis import connection, keys
from connector.redis.memory import MemoryBudget
from connector.redis.scripting import LuaScript, load_scripts
from connector.runs.journal import Journal
from connector.runs.lifecycle import Admission, Lifecycle, Verdict
from connector.runs.record import UNFINISHED, Run, StoredOutcome, Told
from connector.runs.redaction import ABANDONED, Redacted
from connector.settings import MIB, Settings
from tests.support.deployment import ROOT, RedisServer

START = 4_000_000_000_000  # Far ahead of the real clock, so that no key expires by itself.
WORKERS = ("worker_a", "worker_b")
ENDED = ("succeeded", "failed", "unknown")
TOOLS = {
    "book": {"kind": Kind.ACTION, "expects": "result"},
    "pay": {"kind": Kind.ACTION, "expects": "result", "safe": True},
    "note": {"kind": Kind.ACTION, "expects": "failure", "optional_answer": True},
    "find": {"kind": Kind.LOOKUP, "expects": "result", "safe": True},
}
RUNS_LIBRARY = (ROOT / "connector/redis/scripts/lib/runs.lua").read_text()
RUN_OVERHEAD = int(re.search(r"RUN_OVERHEAD = (\d+)", RUNS_LIBRARY)[1])

picks = st.integers(0, 5)
outcomes = st.sampled_from(ENDED)


def with_test_clock(settings):
    scripts = {}
    for name, script in load_scripts(settings).items():
        assert "redis.call('TIME')" in script.source
        source = script.source.replace("redis.call('TIME')", "redis.call('LRANGE', 'clock', 0, 1)")
        scripts[name] = LuaScript(source, hashlib.sha1(source.encode()).hexdigest())
    return scripts


def redacted(status, provisional=False):
    return Redacted(RunStatus(status), StoredOutcome(f"It is {status}."), provisional=provisional)


@dataclass
class Attempt:
    worker: str
    run: Run
    token: str
    job: str | None


class RunMachine(RuleBasedStateMachine):
    """It is the store that `Lifecycle` sees, so every single script is checked as it is applied."""

    def __init__(self, store, client):
        super().__init__()
        client.flushall()
        self.store, self.client = store, client
        self.now = START
        self.numbers = itertools.count()
        self.twice = False
        self.lifecycles = {name: Lifecycle(self, name) for name in (*WORKERS, "web")}
        self.web = self.lifecycles["web"]
        self.runs, self.events = {}, set()
        self.attempts = []
        self.admitted = {}  # By call and tool.
        self.maybe_done = set()  # Actions with an attempt that nothing shows to have been harmless.

    def script(self, name, arguments, timeout=5):
        reply = self._apply(name, arguments)
        if not self.twice:
            return reply
        before, again = self.runs, self._apply(name, arguments)
        if name in ("start", "suspend", "finish", "leave", "journal"):
            assert self.runs == before
            assert name in ("start", "journal") or again == reply
        return again

    insist = script

    def _apply(self, name, arguments):
        self.now += 1
        with self.client.pipeline() as clock:
            clock.delete("clock").rpush("clock", self.now // 1000, self.now % 1000 * 1000).execute()
        reply = self.store.script(name, arguments)
        before, old_events = self.runs, self.events
        stored = self.client.mget(self.client.keys(keys.RUN + "*"))
        self.runs = {run["id"]: run for run in map(json.loads, stored)}
        self.events = set(self.client.zrange(keys.EVENTS, 0, -1))
        self._check_change(before, self.events - old_events)
        return reply

    def _check_change(self, before, events):
        expected = set()
        for run_id, old in before.items():
            new = self.runs.get(run_id)
            if new is None:
                assert old["status"] in ("succeeded", "failed")
                assert old["kind"] == "lookup", "a repeat record was dropped"
                continue
            if old["status"] in ("succeeded", "failed") and not old.get("provisional"):
                assert (new["status"], new["outcome"]) == (old["status"], old["outcome"])
            assert old["status"] not in ENDED or new["status"] in ENDED
            if old.get("answered") and new["status"] != old["status"]:
                assert not new.get("provisional"), "a hand-over replaced the Zap's own answer"
            if new["status"] != old["status"] and new["status"] in ENDED:
                expected.add(f"evt_{self.now}_run-{new['status']}_{run_id}")
        assert {event for event in events if "run-unheard" not in event} == expected

    def _pick(self, pick):
        return sorted(self.runs)[-1 - pick % len(self.runs)]

    def _end(self, attempt):
        self.attempts.remove(attempt)
        if attempt.job:
            self.script("end_job", {"process": attempt.worker, "queue": "live", "id": attempt.job})

    @initialize(twice=st.booleans(), tool=st.sampled_from(list(TOOLS)))
    def begin(self, twice, tool):
        self.twice = twice
        self.request(tool, 0, waits=True)
        self.take_job(WORKERS[0])

    @rule(tool=st.sampled_from(list(TOOLS)), call=st.integers(0, 1), waits=st.booleans())
    def request(self, tool, call, waits):
        run = Run(
            id=f"run_{next(self.numbers):04}",
            tool=tool,
            status=RunStatus.QUEUED,
            created=self.now,
            request_json="{}",
            input_json="{}",
            ledger=f"call{call}",
            fingerprints=(tool,),
            queue="live",
            timeout_ms=30_000,
            **TOOLS[tool],
        )
        rerun = Rerun.ALWAYS if tool == "find" else Rerun.WITH_DIFFERENT_ARGUMENTS
        earlier = self.admitted.setdefault((call, tool), [])
        open_before = [
            self.runs[run_id]
            for run_id in earlier
            if run_id in self.runs and self.runs[run_id]["status"] != "failed"
        ]
        decision = self.web.admit(Admission(run, rerun, (), wait_ms=2000 if waits else None))
        if decision.verdict is Verdict.NEW:
            assert tool == "find" or not open_before, "an action was admitted twice"
            assert not any(other["status"] in UNFINISHED for other in open_before)
            earlier.append(run.id)
        elif decision.verdict is not Verdict.ASK:
            assert decision.run.id in earlier, "a request was given another call's run"

    @precondition(lambda self: self.client.llen(keys.RQ_QUEUE + "live"))
    @rule(worker=st.sampled_from(WORKERS))
    def take_job(self, worker):
        identity = {"process": worker, "queue": "live"}
        known = [attempt.job for attempt in self.attempts if attempt.worker == worker]
        self.script("return_jobs", {**identity, "known": [job for job in known if job]})
        [job] = self.store.script("take_jobs", {**identity, "most": 1})
        _, _, [run_id], _ = json.loads(self.client.hget(keys.RQ_JOB + job, "data"))
        if not self._start(worker, run_id, job):
            self.script("end_job", {**identity, "id": job})

    @precondition(lambda self: self.runs)
    @rule(worker=st.sampled_from(WORKERS), pick=picks)
    def deliver_a_job_again(self, worker, pick):
        self._start(worker, self._pick(pick), None)

    def _start(self, worker, run_id, job):
        token = f"try_{next(self.numbers)}"
        started = self.lifecycles[worker].start(run_id, token)
        if started:
            run, seconds_left = started
            assert seconds_left > 0
            assert run.safe or run_id not in self.maybe_done, "an action was executed twice"
            assert run.doubtful == (run_id in self.maybe_done)
            if run.kind is Kind.ACTION:
                self.maybe_done.add(run_id)
            self.attempts.append(Attempt(worker, run, token, job))
        return started

    @precondition(lambda self: self.attempts)
    @rule(pick=picks, status=st.sampled_from((*ENDED, "handed over")))
    def finish(self, pick, status):
        """Also late: the run may have expired, or been taken from this attempt."""
        attempt = self.attempts[pick % len(self.attempts)]
        run, before = attempt.run, self.runs.get(attempt.run.id)
        if status in ("failed", "unknown"):  # As the executor words them.
            unclear = run.kind is Kind.ACTION and (run.doubtful or status == "unknown")
            status = "unknown" if unclear else "failed"
        outcome = redacted("succeeded", True) if status == "handed over" else redacted(status)
        if status == "failed" and before and before.get("token") == attempt.token:
            self.maybe_done.discard(run.id)
        self.lifecycles[attempt.worker].finish(run.id, attempt.token, outcome, run.attempts)
        if status == "succeeded" and before and before["status"] != "failed":
            assert self.runs[run.id]["status"] == "succeeded", "a true outcome was dropped"
        self._end(attempt)

    @precondition(lambda self: self.attempts)
    @rule(pick=picks, why=st.sampled_from(("zap", "refused", "unclear")))
    def suspend(self, pick, why):
        attempt = self.attempts[pick % len(self.attempts)]
        run = attempt.run
        doubtful = run.doubtful or (why == "unclear" and run.safe and run.kind is Kind.ACTION)
        delay = None if why == "zap" else 5
        lifecycle = self.lifecycles[attempt.worker]
        if lifecycle.suspend(run.id, attempt.token, run.attempts, doubtful, delay):
            assert self.runs[run.id]["status"] == ("queued" if delay else "waiting")
            if delay and not doubtful:
                self.maybe_done.discard(run.id)
        self._end(attempt)

    @precondition(lambda self: self.runs)
    @rule(pick=picks, by=st.sampled_from(("answer", "person")), status=outcomes)
    def settle(self, pick, by, status):
        before = self.runs[self._pick(pick)]
        if status == "unknown" and (by == "person" or before["tool"] == "find"):
            status = "failed"
        taken, run = self.web.settle(before["id"], redacted(status), by)
        assert run.status == (status if taken else before["status"])
        if by == "person":
            assert taken == (before["status"] == "unknown")
        if by == "answer" and before.get("answered"):
            assert not taken, "the first answer must win"
        if taken:
            self.maybe_done.discard(run.id)

    @precondition(lambda self: self.attempts)
    @rule(status=outcomes, answers_first=st.booleans())
    def race_a_zap_against_its_hand_over(self, status, answers_first):
        run_id = self.attempts[0].run.id
        if not answers_first:
            self.finish(0, "handed over")
        if run_id in self.runs:
            self.settle(sorted(self.runs, reverse=True).index(run_id), "answer", status)
        if answers_first:
            self.finish(0, "handed over")

    @precondition(lambda self: self.runs)
    @rule(pick=picks, way=st.sampled_from(("reply", "repeat", "missed", "silenced")))
    def tell(self, pick, way):
        run = self.runs[self._pick(pick)]
        journal = Journal(self, MemoryBudget(self.store, Settings()), "web")
        journal.close()  # It then writes only when asked.
        told = Told(self.now, AnswerStatus.PENDING, Reaction.SPEAKS, "Words.")
        known = Run(run["id"], run["tool"], run["kind"], RunStatus(run["status"]), 0, "{}")
        journal.tell(known, told, way if known.is_finished else None)
        journal.flush()

    @rule(worker=st.sampled_from(WORKERS))
    def lose_worker(self, worker):
        """Its attempts stay, as those of a worker that was only frozen do."""
        self.script("leave", {"process": worker, "outcomes": ABANDONED})
        assert not any(run.get("owner") == worker for run in self.runs.values())

    @rule(seconds=st.sampled_from((0, 4, 6, 31, 61)), cap=st.sampled_from((0, 1500, MIB)))
    def pass_time(self, seconds, cap):
        self.now += seconds * 1000
        arguments = {"process": "web", "beat": True, "steady": True, "history_cap": cap}
        self.script("tick", arguments | {"outcomes": ABANDONED})

    @invariant()
    def each_run_is_listed_under_its_one_status(self):
        listed = {
            (key.removeprefix(keys.RUNS), run_id)
            for key in self.client.keys(keys.RUNS + "*")
            for run_id in self.client.zrange(key, 0, -1)
        }
        assert listed == {
            (index, run_id)
            for run_id, run in self.runs.items()
            for index in (run["status"], f"{run['status']}:{run['tool']}")
            if run.get("history") != "trimmed"
        }
        for run_id in self.client.zrange(keys.UNHEARD, 0, -1):
            assert self.runs[run_id]["heard"] == "unheard"

    @invariant()
    def history_counts_exactly_what_it_may_trim(self):
        entries = [entry.split()[1] for entry in self.client.lrange(keys.HISTORY, 0, -1)]
        kept = [run_id for run_id, run in self.runs.items() if run.get("history") == "kept"]
        assert sorted(entries) == sorted(kept)
        size = sum(self.client.strlen(keys.RUN + run_id) + RUN_OVERHEAD for run_id in kept)
        assert int(self.client.get(keys.HISTORY_BYTES) or 0) == size
        for run_id, run in self.runs.items():
            assert ("history" in run) == (run["status"] in ("succeeded", "failed"))
            assert ("input" in run) == (run["status"] in UNFINISHED)
            assert (self.client.ttl(keys.RUN + run_id) > 0) == (run.get("history") == "trimmed")

    @invariant()
    def something_will_move_every_open_run_on(self):
        timers = dict(self.client.zrange(keys.TIMERS, 0, -1, withscores=True))
        lists = [keys.RQ_QUEUE + "live", *(f"{keys.PROCESS_JOBS}{name}:live" for name in WORKERS)]
        jobs = [job for key in lists for job in self.client.lrange(key, 0, -1)]
        work = " ".join(self.client.hget(keys.RQ_JOB + job, "data") for job in jobs)
        assert sorted(self.client.keys(keys.RQ_JOB + "*")) == sorted(keys.RQ_JOB + j for j in jobs)
        for run_id, run in self.runs.items():
            is_open, heard = run["status"] in UNFINISHED, run.get("heard")
            assert timers.get(f"expire {run_id}") == (run["expires"] if is_open else None)
            assert is_open or f"due {run_id}" not in timers
            assert run["status"] != "queued" or f"due {run_id}" in timers or run_id in work
            assert (f"late {run_id}" in timers) == (heard == "due")
            assert (f"unheard {run_id}" in timers) == (heard == "no")
        for worker in WORKERS:
            assert self.client.smembers(keys.PROCESS_RUNS + worker) == {
                run_id
                for run_id, run in self.runs.items()
                if run["status"] == "running" and run["owner"] == worker
            }

    @invariant()
    def an_action_is_failed_only_when_it_surely_did_nothing(self):
        assert not [run_id for run_id in self.maybe_done if self.runs[run_id]["status"] == "failed"]

    def teardown(self):
        for _ in range(3):
            self.pass_time(100, MIB)
        assert not [run for run in self.runs.values() if run["status"] in UNFINISHED]
        assert self.client.zrange(keys.TIMERS, 0, -1) == []


@pytest.fixture
def redis_server(tmp_path):
    server = RedisServer(tmp_path, "--appendonly", "no").start()
    yield server
    server.kill()


def test_runs_keep_their_invariants_in_any_order_of_events(redis_server, monkeypatch):
    monkeypatch.setattr(connection, "load_scripts", with_test_clock)
    store = connection.RedisStore(Settings(redis_url=redis_server.url))
    limits = settings(
        max_examples=150, stateful_step_count=25, suppress_health_check=list(HealthCheck)
    )
    try:
        run_state_machine_as_test(lambda: RunMachine(store, redis_server.client), settings=limits)
    finally:
        store.close()

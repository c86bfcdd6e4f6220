"""Requests, attempts, archiving and time, in any order. This half decides what is admitted."""

from dataclasses import dataclass, field

from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule
from msgspec import structs

from connector.model import Kind, Rerun, RunStatus
from connector.redis import keys
from connector.runs.identity import key_on_call
from connector.runs.lifecycle import Admission, Verdict
from connector.runs.record import UNFINISHED, Request, Run, decrypt_variables, to_json
from connector.settings import IDEMPOTENCY_SECONDS
from tests.runs.machine import WORKERS, ExecutingMachine, outcomes
from tests.support.simulation import HOUR, picks

ACTION = {"kind": Kind.ACTION, "expects": "result"}
LOOKUP = {"kind": Kind.LOOKUP, "expects": "result", "safe": True}
# The fields of each tool's runs, then its rules.
TOOLS = {
    "book": (ACTION, {}),
    "find": (LOOKUP | {"remembers": ("visit",), "unlocks": True}, {"rerun": Rerun.ALWAYS}),
    "cancel": (ACTION, {"prerequisites": ("find",)}),
    "pay": (ACTION | {"safe": True}, {"confirm": True}),
    "refund": (ACTION, {"rerun": Rerun.NEVER}),
    "note": (ACTION | {"expects": "failure", "optional_answer": True}, {}),
}
USUAL_RULES = {"rerun": Rerun.WITH_DIFFERENT_ARGUMENTS, "prerequisites": ()}

tools = st.sampled_from(list(TOOLS))
bits = st.integers(0, 1)
then = st.none() | outcomes


@dataclass
class Conversation:
    """What the host must know of a call, until it has been silent for an hour."""

    id: str
    last_request: int
    runs: list = field(default_factory=list)
    asked: set = field(default_factory=set)
    has_ended: bool = False


class RunMachine(ExecutingMachine):
    def __init__(self):
        super().__init__()
        self.conversations = {}
        self.keys = {}  # The runs that each API key has started, with the time of its last use.
        self.last = None

    def new_run(self, tool, fingerprint, ledger=None):
        return Run(
            f"run_{next(self.numbers):04}",
            tool,
            status=RunStatus.QUEUED,
            created=self.now,
            request_json=to_json(Request({}, "vapi")),
            values="encrypted",
            ledger=ledger,
            fingerprints=(fingerprint,),
            queue="live",
            timeout_ms=30_000,
            **TOOLS[tool][0],
        )

    def conversation(self, line):
        call = self.conversations.get(line)
        if call is None or self.now - call.last_request > HOUR * 1000:
            call = self.conversations[line] = Conversation(f"c{next(self.numbers)}", self.now)
        return call

    def effective(self, run_ids):
        """Those that have done their work, or may have, or may yet."""
        return [self.runs[each] for each in run_ids if self.runs[each]["status"] != "failed"]

    def carry_out(self, run_id, status):
        if status and self.start(WORKERS[0], run_id):
            self.finish(len(self.attempts) - 1, status)

    @initialize(twice=st.booleans(), tool=tools, status=then)
    def begin(self, twice, tool, status):
        self.twice = twice
        self.request(tool, 0, 0, False, False, status)

    @rule(tool=tools, line=bits, words=bits, confirmed=st.booleans(), keyed=st.booleans(), end=then)
    def request(self, tool, line, words, confirmed, keyed, end):
        self.last = (tool, line, words)
        call = self.conversation(line)
        run = self.new_run(tool, f"{tool}:{words}", call.id)
        earlier = self.effective(call.runs)
        admission = Admission(
            run,
            **USUAL_RULES | TOOLS[tool][1],
            context={"ledger": call.id, "platform": "vapi", "id": call.id},
            idempotency_key=key_on_call("1", call.id, run.fingerprints) if keyed else None,
            confirmed=confirmed,
            wait_ms=2000 if words else None,
        )
        decision = self.web.admit(admission)
        if not call.has_ended:
            call.last_request = self.now
        if decision.verdict is Verdict.NEW:
            self.check_admission(call, decision.run, earlier, confirmed)
            call.runs.append(run.id)
            call.asked.discard(run.fingerprints)
            self.carry_out(run.id, end)
        elif decision.verdict is Verdict.ASK:
            assert call.has_ended or not (confirmed and run.fingerprints in call.asked)
            call.asked.add(run.fingerprints)
        elif decision.verdict is Verdict.REFUSE:
            self.check_refusal(call, tool, decision.reason, earlier)
        else:
            assert decision.run.id in call.runs, "a request was given another call's run"
            assert decision.run.fingerprints == run.fingerprints

    def check_admission(self, call, run, earlier, confirmed):
        assert not run.confirmed or (confirmed and run.fingerprints in call.asked)
        assert run.confirmed or run.tool != "pay", "the caller was not asked"
        of_tool = [other for other in earlier if other["tool"] == run.tool]
        assert not (run.tool == "refund" and of_tool), "`rerun: never` ran again"
        if run.kind is Kind.ACTION:
            for other in of_tool:
                if tuple(other["fingerprints"]) == run.fingerprints:
                    assert other["status"] == "succeeded", "an open action was admitted again"
                    assert run.confirmed, "an action was admitted twice"
                elif other["status"] != "succeeded" and not call.has_ended:
                    assert run.confirmed, "a reworded action raised no doubt"
        assert run.tool != "cancel" or self.has_found(earlier), "a prerequisite was not met"

        finds = self.finds(call)
        latest = {"visit": finds[-1]["id"]} if self.has_found(finds[-1:]) else {}
        given = decrypt_variables(run.variables or {}, self.cipher)
        assert given == latest or (call.has_ended and not given), "a variable is stale or lost"

    def check_refusal(self, call, tool, reason, earlier):
        if reason == "once_per_call":
            assert any(other["tool"] == tool for other in earlier)
        elif reason == "prerequisites find":
            assert call.has_ended or not self.has_found(self.finds(call)[-1:])
        else:
            assert (reason, call.has_ended) == ("call_ended", True)

    def finds(self, call):
        finds = [self.runs[each] for each in call.runs if self.runs[each]["tool"] == "find"]
        return [find for find in finds if find["id"] not in self.replays]

    @staticmethod
    def has_found(runs):
        return any(run["tool"] == "find" and run["status"] == "succeeded" for run in runs)

    @property
    def replays(self):
        return {run_id for run_id, run in self.runs.items() if "expects" not in run}

    @rule(other_words=st.booleans(), confirmed=st.booleans(), keyed=st.booleans(), end=then)
    def request_again(self, other_words, confirmed, keyed, end):
        tool, line, words = self.last
        self.request(tool, line, words ^ other_words, confirmed, keyed, end)

    @rule(words=bits, end=then)
    def find_then_cancel(self, words, end):
        self.request("find", 0, words, False, False, end)
        self.request("cancel", 0, words, True, False, None)

    @rule(key=bits, words=bits, end=then)
    def submit_with_a_key(self, key, words, end):
        run = self.new_run("book", f"api:{words}")
        started, used = self.keys.get(key, ([], 0))
        if self.now - used > IDEMPOTENCY_SECONDS * 1000:
            started = []
        earlier = self.effective(started)
        admission = Admission(run, **USUAL_RULES, idempotency_key=f"key{key}", direct=True)
        decision = self.web.admit(admission)
        if started and self.runs[started[-1]]["fingerprints"] != list(run.fingerprints):
            assert decision.verdict is Verdict.CONFLICT
        elif earlier:
            assert decision.run.id == earlier[-1]["id"], "a key did not give its run"
            self.keys[key] = (started, self.now)
        else:
            assert decision.verdict is Verdict.NEW
            self.keys[key] = ([*started, run.id], self.now)
            self.carry_out(run.id, end)

    def failed_on_calls(self):
        return [run for run in self.runs.values() if run["status"] == "failed" and "ledger" in run]

    @precondition(failed_on_calls)
    @rule(pick=picks, end=then)
    def replay(self, pick, end):
        failed = self.failed_on_calls()
        latest = first = failed[pick % len(failed)]
        while "replaced_by" in latest:
            latest = self.runs[latest["replaced_by"]]
        run = self.new_run(first["tool"], first["fingerprints"][0], first["ledger"])
        run = structs.replace(run, expects=None)
        call = next((each for each in self.conversations.values() if each.id == run.ledger), None)
        remembered = self.redis.get(keys.VARIABLES + run.ledger)
        rules = USUAL_RULES | TOOLS[run.tool][1] | {"prerequisites": ()}
        if run.tool == "refund" and self.effective(
            each for each, other in self.runs.items() if other.get("ledger") == run.ledger
        ):
            return  # `Runs.replay` asks SQL about `rerun: never`.
        decision = self.web.admit(Admission(run, **rules, direct=True, replays=first["id"]))
        if latest["status"] != "failed":
            assert decision.run.id == latest["id"], "a run was replayed twice"
        elif decision.verdict is Verdict.NEW:
            assert not decision.run.variables, "a replay took what its call remembers now"
            if call:
                call.runs.append(run.id)
                call.asked.discard(run.fingerprints)
            self.carry_out(run.id, end)
        assert self.redis.get(keys.VARIABLES + run.ledger) == remembered

    @precondition(lambda self: self.runs)
    @rule(pick=picks, line=bits)
    def check_status(self, pick, line):
        run, call = self.pick(pick), self.conversation(line)
        context = {"ledger": call.id, "platform": "vapi", "id": call.id}
        decision = self.web.claim(run["id"], context, 2)
        if "expects" in run and run.get("ledger", call.id) == call.id:
            assert decision.run.status == run["status"]
            assert (decision.verdict is Verdict.JOIN) == (run["status"] in UNFINISHED)
        else:
            assert decision.verdict is Verdict.REFUSE

    @rule(line=bits)
    def end_call(self, line):
        call = self.conversation(line)
        call.has_ended = True
        vendor = {"id": call.id, "ledger": call.id}
        report = {"platform": "vapi", "vendor": vendor, "stage": 3, "fields": {}, "poll_ms": 1}
        self.host.store.script("report_call", report)
        assert keys.VARIABLES + call.id not in self.redis


def test_runs_keep_their_invariants_in_any_order_of_events():
    RunMachine.explore(examples=80, steps=40)

"""The one path of every tool call: clean its arguments, run it, and choose what is said."""

import time

from connector.model import Answer, RequestError, Rerun
from connector.pipeline import status_tool
from connector.pipeline.preparing import Intake, Prepared, speech_scope
from connector.pipeline.refusals import Decliner
from connector.pipeline.replies import Asking, Teller
from connector.pipeline.status_tool import StatusCheck
from connector.platforms.base import LiveCall
from connector.redis.connection import Store, StoreUnavailable
from connector.runs.journal import Journal
from connector.runs.lifecycle import Admission, Lifecycle, Verdict
from connector.runs.local import LocalRunner
from connector.runs.record import Run
from connector.runs.waiting import Waiters, Watch
from connector.speech import answers
from connector.speech.answers import Refusal
from connector.tools.catalog import Catalog

LOOKUP_ADMISSION = 0.5  # The longest that a lookup waits for Redis before it goes on without.
SHORTEST_ADMISSION = 0.15
# Calls that came together fall due together, and answering them all takes time.
LEAD_PER_WAITER = 0.00035
CROWD = 300

HOST_VARIABLES = ("caller", "call_id", "result", "status", "http_status")


def _lacks_variables(prepared: Prepared) -> bool:
    """The tool reads a variable that the request did not bring, and that its call may hold."""
    tool = prepared.tool
    if tool.handler.reads is None:
        return True
    given = {*tool.parameters.names, *prepared.request.call.variables, *HOST_VARIABLES}
    return not given.issuperset(tool.handler.reads | tool.script.reads)


class Pipeline:
    def __init__(
        self,
        catalog: Catalog,
        intake: Intake,
        lifecycle: Lifecycle,
        local: LocalRunner,
        waiters: Waiters,
        journal: Journal,
        teller: Teller,
        store: Store,
        max_waiting: int,
    ) -> None:
        self._catalog = catalog
        self._intake = intake
        self._lifecycle = lifecycle
        self._local = local
        self._waiters = waiters
        self._journal = journal
        self._teller = teller
        self._store = store
        self._max_waiting = max_waiting
        self._decliner = Decliner(journal, teller)
        self._status_check = StatusCheck(lifecycle, waiters, teller)

    def answer(self, asking: Asking) -> Answer:
        """Always by the deadline. Raises `RequestError` only for an unknown tool or overload."""
        tool = self._catalog.require(asking.request.tool)
        asking.deadline = tool.deadline or asking.platform.default_deadline
        prepared = self._intake.prepare(tool, asking.request)
        if prepared.seen and prepared.seen["ledger"] in self._journal.spent_calls:
            return self._decliner.unrecorded(asking, answers.refused(Refusal.TOO_MANY))
        if problems := prepared.cleaned.problems:
            return self._decliner.refuse(
                asking, prepared, answers.invalid(problems, run_id=prepared.id)
            )
        if tool.name == status_tool.NAME:
            return self._status_check.answer(asking, prepared)
        if self._needs_no_state(asking, prepared):
            return self._answer_at_once(asking, prepared)
        if self._waiters.count >= self._max_waiting:
            raise RequestError(429, "overloaded", "Too many calls are waiting. Nothing was run.")
        # In a burst a request can queue for much of its deadline, which the platform counts.
        asking.received = min(asking.received, time.monotonic() - asking.line.age())
        if (crowd := self._waiters.count - CROWD) > 0:
            asking.lead = min(crowd * LEAD_PER_WAITER, asking.deadline / 4)
        with self._waiters.watch(prepared.id) as watch:
            return self._admit(asking, prepared, watch)

    def _needs_no_state(self, asking: Asking, prepared: Prepared) -> bool:
        """Nothing that Redis knows could change the answer, and no later answer depends on it."""
        tool = prepared.tool
        if not tool.instant or tool.rerun is not Rerun.ALWAYS or tool.confirm or tool.prerequisites:
            return False
        if prepared.request.idempotency_key:
            return False
        if prepared.seen is None:
            return True
        if asking.platform.omits_dial_variables and _lacks_variables(prepared):
            return False
        return not self._catalog.shares_call_state(tool)

    def _answer_at_once(self, asking: Asking, prepared: Prepared) -> Answer:
        tool, scope = prepared.tool, speech_scope(prepared.shown)
        if asking.on_start:
            asking.warnings = asking.on_start(scope, False)
        call = prepared.request.call
        sealed = self._local.attempt(
            tool, prepared.id, prepared.cleaned.values, call, prepared.masker
        )
        answer = answers.finished(tool.script, sealed.outcome, scope, run_id=prepared.id)
        self._teller.record(
            asking, prepared, answer, sealed.status, sealed.json, heard="reply", attempts=1
        )
        return answer

    def _admit(self, asking: Asking, prepared: Prepared, watch: Watch) -> Answer:
        tool = prepared.tool
        admission = self._admission(asking, prepared)
        patience = max(asking.seconds_left, SHORTEST_ADMISSION)
        can_do_without = tool.runs_in_web and not (tool.prerequisites or tool.confirm)
        if can_do_without and not self._store.healthy:
            return self._run_here(asking, prepared, admission.run, watch, stored=False)
        try:
            decision = self._lifecycle.admit(
                admission, min(patience, LOOKUP_ADMISSION) if can_do_without else patience
            )
        except StoreUnavailable:
            if can_do_without:
                return self._run_here(asking, prepared, admission.run, watch, stored=True)
            return self._decliner.unconfirmed(asking, prepared, admission)

        if decision.verdict is Verdict.FULL and can_do_without:
            return self._run_here(asking, prepared, admission.run, watch, stored=False)
        if (run := decision.run) is None:
            return self._decliner.not_run(asking, prepared, decision)
        if decision.verdict is not Verdict.NEW:
            return self._repeat(asking, run, decision.verdict, background=tool.background)
        if tool.runs_in_web:
            return self._run_here(asking, prepared, run, watch, stored=True)
        self._started(asking, run)
        if not (tool.background or run.is_finished):
            run = watch.until(asking.due) or run
        return self._teller.reply(asking, run, "reply")

    def _admission(self, asking: Asking, prepared: Prepared) -> Admission:
        tool, request = prepared.tool, prepared.request
        wants_result = tool.announce_result or not tool.background
        call_id = request.call.id
        reachable = call_id and asking.platform.can_push(LiveCall(call_id, request.control_url))
        return self._intake.admission(
            prepared,
            {
                "expects": "result" if wants_result else "failure",
                "push": bool(wants_result and reachable),
            },
            seen=prepared.seen,
            wait_ms=None if tool.background else round(asking.seconds_left * 1000),
            owner=self._lifecycle.process if tool.runs_in_web else None,
        )

    def _run_here(
        self, asking: Asking, prepared: Prepared, run: Run, watch: Watch, *, stored: bool
    ) -> Answer:
        self._started(asking, run)
        self._local.start(prepared.tool, run, prepared.seen, stored=stored)
        return self._teller.reply(asking, watch.until(asking.due) or run, "reply")

    def _repeat(self, asking: Asking, run: Run, verdict: Verdict, *, background: bool) -> Answer:
        if verdict is Verdict.JOIN and not background:
            with self._waiters.watch(run.id) as watch:
                self._started(asking, run, repeat=True)
                self._waiters.catch_up([run.id], asking.seconds_left)
                run = watch.until(asking.due) or run
        return self._teller.reply(asking, run, "repeat", already_done=verdict is Verdict.DONE)

    def _started(self, asking: Asking, run: Run, *, repeat: bool = False) -> None:
        if asking.on_start:
            asking.warnings = asking.on_start(self._teller.scope(run), repeat)

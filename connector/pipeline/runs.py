"""What a person or a Zap does with runs: start one, answer it, replay, settle or dismiss it."""

import re
import time
from collections.abc import Mapping
from typing import Any

from connector.expressions.json_data import jsonable
from connector.history.runs import RunHistory
from connector.logs import log
from connector.model import Call, Kind, Outcome, RequestError, RunStatus, ToolRequest
from connector.pipeline.admission import Preparer
from connector.pipeline.replaying import (
    LOGIN_GONE,
    ONCE_PER_CALL,
    check_replay,
    rival_of,
    rival_warning,
)
from connector.pipeline.step_answers import By, StepAnswers
from connector.privacy.encryption import Cipher, WrongKey
from connector.privacy.masking import Masker
from connector.runs.callback_urls import CallbackUrls
from connector.runs.definitions import AcceptedDefinitions, CannotRun
from connector.runs.execution import ending_of
from connector.runs.lifecycle import Lifecycle, Verdict
from connector.runs.progress import read_reference
from connector.runs.record import DIAL_TOOL, STOPPED, Request, Run, to_json
from connector.runs.redaction import redact
from connector.tools.arguments.forms import decoded
from connector.tools.arguments.samples import SAMPLE_CALLER, SAMPLE_RUN
from connector.tools.catalog import Catalog
from connector.tools.handlers.zap import read_answer
from connector.tools.steps.plan import StepsHandler
from connector.tools.steps.uses import Use
from connector.tools.tool import Origin, Tool

FOR_THE_AGENT = re.compile(r" (?:Ask|Tell|Offer) (?:the caller|them)\b[^.]*\.")
CANNOT_GO_ON = "A step went through, but the rest could no longer be run."
REFUSALS = {
    "needs_call_id": (422, "This tool has `prerequisites` or `rerun: never`, so it needs a call."),
    "prerequisites": (409, LOGIN_GONE.format("its prerequisite")),
    "once_per_call": (409, ONCE_PER_CALL),
    "other_arguments": (409, "This Idempotency-Key was already used with other arguments."),
    "archived": (409, "This repeats an earlier run, whose record is no longer kept."),
    "paused": (409, "This workspace is paused, so nothing was run. An operator can resume it."),
    "full": (429, "Redis is nearly full, so new work is refused. Nothing was run."),
}


class Runs:
    def __init__(
        self,
        catalog: Catalog,
        preparer: Preparer,
        lifecycle: Lifecycle,
        history: RunHistory,
        definitions: AcceptedDefinitions,
        cipher: Cipher,
        callback_urls: CallbackUrls,
    ) -> None:
        self._catalog = catalog
        self._preparer = preparer
        self._lifecycle = lifecycle
        self._history = history
        self._definitions = definitions
        self._cipher = cipher
        self._callback_urls = callback_urls

    def require(self, run_id: str) -> Run:
        if run := self._history.get_answered(run_id):
            return run
        raise _no_such_run(run_id)

    def latest(self, run: Run) -> Run:
        """The last of the runs that repeated it, or itself."""
        while run.replaced_by and (later := self._history.get(run.replaced_by)):
            run = later
        return run

    def submit(
        self,
        tool_name: str,
        arguments: Mapping[str, Any],
        *,
        source: str = "api",
        idempotency_key: str | None = None,
    ) -> Run:
        """Queue a tool outside any call. A key that was seen before gives its earlier run."""
        tool = self._catalog.require(tool_name)
        if tool.origin is Origin.BUILT_IN:
            raise RequestError(422, "invalid", f"{tool.name} is only for agents. Get the run.")
        request = ToolRequest(
            tool.name, arguments, Call(platform=source), idempotency_key=idempotency_key
        )
        return self.queue(tool, request, {"queue": "background"})

    def queue(
        self, tool: Tool, request: ToolRequest, run_fields: Mapping[str, Any], **rules: Any
    ) -> Run:
        """Admit a run for which nobody is on the line. The fields are `Run`'s and `Admission`'s."""
        prepared = self._preparer.prepare(tool, request)
        if problems := prepared.cleaned.problems:
            message = prepared.masker.refusal(" ".join(problems))
            if "replays" in rules:
                message = f"Its details are no longer accepted: {FOR_THE_AGENT.sub('', message)}"
            raise RequestError(422, "invalid_arguments", message)
        admission = self._preparer.admission(prepared, run_fields, direct=True, **rules)
        decision = self._lifecycle.admit(admission)
        if decision.run is None:
            has_reason = decision.verdict in (Verdict.REFUSE, Verdict.CONFLICT)
            code = decision.reason.split()[0] if has_reason else decision.verdict.value
            status, message = REFUSALS[code]
            raise RequestError(status, code, message)
        if admission.first_replay and decision.verdict is not Verdict.NEW:
            raise _already_replayed()
        log("run.submitted", run_id=decision.run.id, tool=tool.name, verdict=decision.verdict)
        return decision.run

    def replay(self, run_id: str, *, anyway: bool = False, first: bool = False) -> Run:
        """Run a failed run again, or the rest of a partial one.

        If that was already done, by anyone, the later run is returned, unless it failed too.
        With `first`, any earlier replay is a refusal. `anyway` overrides the warning of a rival.
        """
        run = self.require(run_id)
        if run.status not in STOPPED:
            mend = " Settle it as failed first." if run.status is RunStatus.UNKNOWN else ""
            raise RequestError(
                409, "not_failed", f"Only a failed run can be replayed; this is {run.status}.{mend}"
            )
        if first and run.replaced_by:
            raise _already_replayed()
        latest = self.latest(run)
        if latest.status not in STOPPED:
            return latest
        tool, asked = self.tool_to_replay(latest), run.request
        if not anyway and (rival := rival_of(latest, self._history)):
            raise RequestError(409, "asked_again", rival_warning(latest, rival))
        call = Call(asked.call_id, asked.caller, {**asked.variables, **run.known}, asked.platform)
        arguments = asked.arguments
        if latest.values:
            arguments, call = latest.real_values(self._cipher, with_secrets=tool.may_read_secrets)
        else:
            check_replay(tool, run, self._history)
        request = ToolRequest(run.tool, arguments, call)
        # A run that was admitted had met its prerequisites, and its call may be long gone.
        unproven = () if run.unadmitted is None else tool.prerequisites
        fields = {"call": run.call}
        if latest.replay_of:  # Its caller is to be rung back, which the first run records.
            self._lifecycle.restore(latest.replay_of)
        return self.queue(
            tool, request, fields, replays=run.id, first_replay=first, prerequisites=unproven
        )

    def tool_to_replay(self, run: Run) -> Tool:
        """Raises `RequestError` with the reason why this stopped run cannot be replayed."""
        if not run.may_run_again or (run.values and not self._can_read(run)):
            message = "This run was partly done, and the values that the rest needs are gone."
            raise RequestError(409, "values_not_kept", message)
        if run.tool == DIAL_TOOL:
            raise RequestError(409, "not_a_tool", "A dial is not replayed. Start a new call.")
        tool = self._catalog.require(run.tool)
        check_replay(tool, run, self._history)
        return tool

    def dismiss(self, run_id: str, *, failure: bool = True, caller: bool = True) -> Run:
        """Note that a person has dealt with a failed action, or rung back its caller, or both."""
        run = self.require(run_id)
        caller = caller and run.ring_back is not None
        if failure and not run.is_unheard:
            if run.status is RunStatus.UNKNOWN:
                raise RequestError(409, "not_settled", "An unknown run is settled, not dismissed.")
            if not run.is_finished:
                raise RequestError(409, "not_finished", f"This run is still {run.status}.")
        failure = failure and run.trouble in STOPPED
        if not (failure or caller):
            return run
        if dismissed := self._lifecycle.dismiss(run_id, failure=failure, caller=caller):
            return dismissed
        raise _no_such_run(run_id)

    def uses_of_open_step(self, run: Run) -> list[Use]:
        """What is read of the result of the step that could not be confirmed."""
        if run.status is not RunStatus.UNKNOWN or not (run.step and run.steps):
            return []
        tool = self._accepted_tool(run)
        if tool is None or not isinstance(tool.handler, StepsHandler):
            return []
        return tool.handler.uses_of(run.steps[run.step - 1].path)

    def settle(self, run_id: str, status: RunStatus, note: str | None = None) -> Run:
        """Record what a person found out about an unknown run. Why it was unknown is kept."""
        run = self.require(run_id)
        cause = " ".join(filter(None, (run.outcome.error, run.outcome.detail)))
        detail = f"A person settled this run. It had been unknown: {cause}"
        if status is RunStatus.SUCCEEDED and run.step:  # Later steps may read a note in JSON.
            outcome = Outcome(status, jsonable(decoded(note)) if note else None)
        elif status is RunStatus.SUCCEEDED:
            outcome = Outcome(status, note or "It went through.", detail=detail)
        elif status is RunStatus.FAILED:
            outcome = Outcome(status, error=note or "It did not go through.", detail=detail)
        else:
            raise RequestError(422, "invalid", "A run is settled as succeeded or as failed.")
        return self._give(run, outcome, "person")

    def answer(self, run_id: str, fields: Mapping[str, Any]) -> Run:
        """Take a Zap's answer. For any other tool, an answer settles an unknown run."""
        if run_id.startswith(SAMPLE_RUN):
            return self._answered_sample(run_id, fields)
        run_id, number = read_reference(run_id)
        run = self.require(run_id)
        tool = self._accepted_tool(run)
        if number is not None:
            return self._answer_step(run, tool, number, fields)
        is_zap = run.status is RunStatus.WAITING or (tool and tool.handler.style == "zap")
        by: By = "answer" if is_zap and not run.has_steps else "person"
        return self._give(run, read_answer(tool, run.kind, fields), by)

    def answer_callback(self, token: str, fields: Mapping[str, Any]) -> Run:
        return self.answer(self._callback_urls.run_id(token), fields)

    def _answer_step(
        self, run: Run, tool: Tool | None, number: int, fields: Mapping[str, Any]
    ) -> Run:
        steps = self._steps_of(run, tool)
        reply = steps.answer(number, fields) if steps else (False, run)
        return _taken(run, reply, "answer", "This step is not waiting for an answer")

    def _steps_of(self, run: Run, tool: Tool | None) -> StepAnswers | None:
        if tool is None or not isinstance(tool.handler, StepsHandler) or not self._can_read(run):
            return None
        masker = self._masker(run, tool)
        return StepAnswers(self._lifecycle, self._cipher, run, tool.handler, masker)

    def _can_read(self, run: Run) -> bool:
        """A run may wait for a person until the key that encrypted its values has been retired."""
        try:
            if run.values:
                self._cipher.decrypt(run.values)
        except WrongKey:
            return False
        return True

    def _masker(self, run: Run, tool: Tool | None) -> Masker:
        masker = self._catalog.masker(tool)
        if not (run.values and self._can_read(run)):
            return masker
        arguments, call = run.real_values(self._cipher)
        return masker.knowing([arguments, call.variables])

    def _accepted_tool(self, run: Run) -> Tool | None:
        try:
            return self._definitions.tool_for(run)
        except CannotRun:
            return self._catalog.known(run.tool)

    def _answered_sample(self, run_id: str, fields: Mapping[str, Any]) -> Run:
        """A Zap editor's test is checked like a real answer, and nothing is stored."""
        name = run_id.removeprefix(SAMPLE_RUN).removeprefix("_") or "sample"
        tool = self._catalog.known(name)
        kind = tool.kind if tool else Kind.ACTION
        redacted = redact(read_answer(tool, kind, fields), self._catalog.masker(tool))
        asked = Request({}, "sample", "sample-call", SAMPLE_CALLER)
        now = round(time.time() * 1000)
        return Run(
            run_id, name, kind, redacted.status, now, to_json(asked), redacted.json, finished=now
        )

    def _give(self, run: Run, outcome: Outcome, by: By) -> Run:
        tool = self._accepted_tool(run)
        why = "The first outcome stands" if by == "answer" else "Only an unknown run can be settled"
        if run.step and run.progress:
            steps = self._steps_of(run, tool)
            reply = steps.close(outcome, by) if steps else None
            if reply is not None:
                return _taken(run, reply, by, why)
            if outcome.status is RunStatus.SUCCEEDED:  # Its definition is gone, so it cannot go on.
                outcome = Outcome(RunStatus.PARTIAL, error=CANNOT_GO_ON)
        ending = ending_of(tool, outcome, self._masker(run, tool))
        return _taken(run, self._lifecycle.settle(run.id, ending, by), by, why)


def _taken(run: Run, reply: tuple[bool, Run] | None, by: By, why_not: str) -> Run:
    if reply is None:
        raise _no_such_run(run.id)
    taken, run = reply
    if not taken:
        code = "already_finished" if by == "answer" else "not_unknown"
        raise RequestError(409, code, f"{why_not}, and this run is {run.status}. Nothing changed.")
    log("run.settled", run_id=run.id, call_id=run.request.call_id, status=run.status, by=by)
    return run


def _already_replayed() -> RequestError:
    return RequestError(409, "already_replayed", "It has already been run again.")


def _no_such_run(run_id: str) -> RequestError:
    return RequestError(404, "not_found", f"There is no run {run_id[:80]!r} in history.")

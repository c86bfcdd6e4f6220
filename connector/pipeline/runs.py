"""What a person or a Zap does with runs: start one, answer it, replay, settle or dismiss it."""

import time
from collections.abc import Mapping
from typing import Any, Literal

from connector.history.runs import RunHistory
from connector.logs import log
from connector.model import Call, Kind, Outcome, RequestError, Rerun, RunStatus, ToolRequest
from connector.pipeline.admission import Preparer
from connector.privacy.encryption import Cipher
from connector.privacy.masking import MASK
from connector.runs.callback_urls import CallbackUrls
from connector.runs.definitions import AcceptedDefinitions, CannotRun, mismatch_of
from connector.runs.execution import ending_of
from connector.runs.lifecycle import Lifecycle, Verdict
from connector.runs.record import Request, Run, to_json
from connector.runs.redaction import redact
from connector.tools.arguments.samples import SAMPLE_CALLER, SAMPLE_RUN
from connector.tools.catalog import Catalog
from connector.tools.handlers.zap import read_answer
from connector.tools.tool import Origin, Tool

REFUSALS = {
    "needs_call_id": (422, "This tool has `prerequisites` or `rerun: never`, so it needs a call."),
    "prerequisites": (409, "The call's prerequisites for this tool are no longer on record."),
    "once_per_call": (409, "This tool runs once a call, and has since run on this one."),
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
        if run := self._history.get(run_id):
            return run
        raise _no_such_run(run_id)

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
            raise RequestError(
                422, "invalid_arguments", prepared.masker.refusal(" ".join(problems))
            )
        admission = self._preparer.admission(prepared, run_fields, direct=True, **rules)
        decision = self._lifecycle.admit(admission)
        if decision.run is None:
            has_reason = decision.verdict in (Verdict.REFUSE, Verdict.CONFLICT)
            code = decision.reason.split()[0] if has_reason else decision.verdict.value
            status, message = REFUSALS[code]
            raise RequestError(status, code, message)
        log("run.submitted", run_id=decision.run.id, tool=tool.name, verdict=decision.verdict)
        return decision.run

    def replay(self, run_id: str) -> Run:
        """Run a failed run again. If it already was, by anyone, that later run is returned."""
        run = self.require(run_id)
        if run.status is not RunStatus.FAILED:
            mend = " Settle it as failed first." if run.status is RunStatus.UNKNOWN else ""
            raise RequestError(
                409, "not_failed", f"Only a failed run can be replayed; this is {run.status}.{mend}"
            )
        latest = run
        while latest.replaced_by and (later := self._history.get(latest.replaced_by)):
            latest = later
        if latest.status is not RunStatus.FAILED:
            return latest
        tool, asked = self._catalog.require(run.tool), run.request
        self._check_replay(tool, run)
        call = Call(asked.call_id, asked.caller, {**asked.variables, **run.known}, asked.platform)
        request = ToolRequest(run.tool, asked.arguments, call)
        # A run that was admitted had met its prerequisites, and its call may be long gone.
        unproven = () if run.unadmitted is None else tool.prerequisites
        return self.queue(tool, request, {"call": run.call}, replays=run.id, prerequisites=unproven)

    def dismiss(self, run_id: str) -> Run:
        """Note that a person has dealt with a failed action or an unheard result."""
        run = self.require(run_id)
        if run.status is RunStatus.UNKNOWN and not run.is_unheard:
            raise RequestError(409, "not_settled", "An unknown run is settled, not dismissed.")
        if not run.is_finished:  # It would hide a failure that is still to come.
            raise RequestError(409, "not_finished", f"This run is still {run.status}.")
        if not run.needs_person:
            return run
        if dismissed := self._lifecycle.dismiss(run_id):
            return dismissed
        raise _no_such_run(run_id)

    def settle(self, run_id: str, status: RunStatus, note: str | None = None) -> Run:
        """Record what a person found out about an unknown run."""
        detail = "A person settled this run."
        if status is RunStatus.SUCCEEDED:
            outcome = Outcome(status, note or "It went through.", detail=detail)
        elif status is RunStatus.FAILED:
            outcome = Outcome(status, error=note or "It did not go through.", detail=detail)
        else:
            raise RequestError(422, "invalid", "A run is settled as succeeded or as failed.")
        return self._give(self.require(run_id), outcome, "person")

    def answer(self, run_id: str, fields: Mapping[str, Any]) -> Run:
        """Take a Zap's answer. For any other tool, an answer settles an unknown run."""
        if run_id.startswith(SAMPLE_RUN):
            return self._answered_sample(run_id, fields)
        run = self.require(run_id)
        tool = self._accepted_tool(run)
        is_zap = run.status is RunStatus.WAITING or (tool and tool.handler.style == "zap")
        return self._give(
            run, read_answer(tool, run.kind, fields), "answer" if is_zap else "person"
        )

    def answer_callback(self, token: str, fields: Mapping[str, Any]) -> Run:
        return self.answer(self._callback_urls.run_id(token), fields)

    def _check_replay(self, tool: Tool, run: Run) -> None:
        reads = tool.handler.reads
        needed = [value for name, value in run.known.items() if reads is None or name in reads]
        if run.request.masked or MASK in to_json(needed):
            raise RequestError(
                409, "values_not_kept", "This run had sensitive values, which are not kept."
            )
        if mismatch := mismatch_of(tool, run):
            message = f"The tool has changed since this run: {mismatch} Nothing was run."
            raise RequestError(409, "tool_changed", message)
        if tool.rerun is Rerun.NEVER and run.call:
            others = (each for each in self._history.of_call(run.call) if each.tool == tool.name)
            if any(each.status not in (RunStatus.FAILED, RunStatus.REFUSED) for each in others):
                raise RequestError(409, "once_per_call", REFUSALS["once_per_call"][1])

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

    def _give(self, run: Run, outcome: Outcome, by: Literal["answer", "person"]) -> Run:
        tool = self._accepted_tool(run)
        masker = self._catalog.masker(tool)
        if run.values:
            arguments, call = run.real_values(self._cipher)
            masker = masker.knowing([arguments, call.variables])
        reply = self._lifecycle.settle(run.id, ending_of(tool, outcome, masker), by)
        if reply is None:
            raise _no_such_run(run.id)
        taken, run = reply
        if not taken:
            code, why = {
                "answer": ("already_finished", "The first outcome stands"),
                "person": ("not_unknown", "Only an unknown run can be settled"),
            }[by]
            raise RequestError(409, code, f"{why}, and this run is {run.status}. Nothing changed.")
        log("run.settled", run_id=run.id, call_id=run.request.call_id, status=run.status, by=by)
        return run


def _no_such_run(run_id: str) -> RequestError:
    return RequestError(404, "not_found", f"There is no run {run_id[:80]!r} in history.")

"""One tool's values while its steps run: what each step is given, and what the tool concludes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from connector.expressions.language import MissingVariable
from connector.model import Call, Kind, Outcome, RunStatus
from connector.privacy.masking import Masker
from connector.tools.handlers import outcomes
from connector.tools.handlers.rendering import Renderer, scope_of
from connector.tools.steps.plan import Step, StepsHandler
from connector.tools.tool import Invocation, Tool

NOTHING_TO_DO = "Nothing needed to be done."


class CannotStart(Exception):
    """A step is not sent, for a reason that the agent can be told."""


class _Absent(dict[Any, Any]):
    """To a condition, no result has every field, and each is empty."""

    def __missing__(self, key: Any) -> "_Absent":
        return self


@dataclass(slots=True)
class Frame:
    handler: StepsHandler
    invocation: Invocation  # The tool's own.
    masker_of: Callable[[Tool], Masker]
    path: str = ""
    optional: bool = False  # It is within an optional step of another tool.
    ended: dict[str, Outcome] = field(default_factory=dict)  # By key, without skipped steps.
    remembered: dict[str, Any] = field(default_factory=dict)

    def note(self, step: Step, outcome: Outcome) -> None:
        self.ended[step.key] = outcome
        if step.tool.remember and not self._is_kept_from(step):
            self.remembered |= {**dict.fromkeys(step.tool.remember), **(outcome.remembered or {})}

    def wants(self, step: Step) -> bool:
        """Raises `ExpressionError`."""
        if step.condition is None:
            return True
        own = self.invocation.tool.parameters.names
        scope = scope_of(self._with_results())
        absent = {each.id: _Absent() for each in self.handler.steps if each.id}
        return step.condition.holds({**dict.fromkeys(own), **absent, **scope})

    def invocation_of(self, step: Step) -> Invocation:
        """Raises `CannotStart` or `ExpressionError`."""
        own = self._with_results()
        given = own.arguments if step.given is None else self._given(step, own)
        if step.style != "tool":
            # Its address may read an argument that `with` leaves out.
            call = replace(own.call, variables={**own.call.variables, **own.arguments})
            return replace(own, tool=step.tool, arguments=given, call=call)
        for needed in step.needs:
            if not any(each.tool.name == needed and self._says_yes(each) for each in self._ran):
                raise CannotStart(f"This is not allowed until {needed} has succeeded.")
        inner = replace(own, tool=step.tool, arguments={}, call=self._call_for(step))
        cleaned = step.tool.parameters.clean(given, scope_of(inner), datetime.now(UTC))
        if cleaned.problems:
            masker = self.masker_of(step.tool).knowing(dict(given))
            raise CannotStart(masker.refusal(" ".join(cleaned.problems)))
        return replace(inner, arguments=cleaned.values)

    def concluded(self) -> Outcome:
        """The tool's outcome, once every step has been passed."""
        tool, ran = self.invocation.tool, self._ran
        failures = [(each, self.ended[each.key]) for each in ran if not self._worked(each)]
        warnings = [warning for each in ran for warning in self.ended[each.key].warnings]
        warnings += [f"The optional step `{each.name}` failed: {o.error}" for each, o in failures]
        acted = any(each.acts and self._worked(each) for each in ran)
        last = Outcome(RunStatus.SUCCEEDED)
        if ran and self._worked(ran[-1]):
            last = replace(self.ended[ran[-1].key], data=self._result(ran[-1]), provisional=False)
        if self.handler.reply:
            absent = [each.id for each in self.handler.steps if each.id and not self._has(each)]
            reply = self.handler.reply.perform(self._with_results(), absent)
            if reply.status is not RunStatus.SUCCEEDED:
                if not acted:
                    return reply
                warnings.append(f"`reply` was left out: {reply.detail}")  # The work was done.
            last = replace(last, data=reply.data, omitted=0, verdict=reply.verdict)
        elif tool.kind is Kind.ACTION and not acted:
            if refused := [outcome for each, outcome in failures if each.acts]:
                return refused[-1]
            last = replace(last, data=last.data or NOTHING_TO_DO)
        elif ran and len(failures) == len(ran):  # "Nothing was found" would not be true.
            return failures[-1][1]
        # As a prerequisite it fails closed, unless a `fail` step states its own test.
        tests_itself = any(each.style == "fail" for each in self.handler.steps)
        is_yes = tests_itself or all(map(self._says_yes, ran))
        return replace(
            last,
            remembered=outcomes.remembered(tool, last.data),
            verdict=last.verdict if is_yes else False,
            warnings=tuple(warnings),
        )

    @property
    def _ran(self) -> list[Step]:
        return [step for step in self.handler.steps if step.key in self.ended]

    def _worked(self, step: Step) -> bool:
        return self.ended[step.key].status is RunStatus.SUCCEEDED

    def _has(self, step: Step) -> bool:
        outcome = self.ended.get(step.key)
        return outcome is not None and self._worked(step) and outcome.data is not None

    def _says_yes(self, step: Step) -> bool:
        return outcomes.unlocks(step.tool, self.ended[step.key])

    def _is_kept_from(self, step: Step) -> bool:
        """A tool made with the API key uses another one only as that key itself could."""
        return step.tool.may_read_secrets and not self.invocation.tool.may_read_secrets

    def _result(self, step: Step) -> Any:
        data = self.ended[step.key].data
        return self.masker_of(step.tool).result(data)[0] if self._is_kept_from(step) else data

    def _variables(self) -> dict[str, Any]:
        variables = {**self.invocation.call.variables, **self.remembered}
        return {name: value for name, value in variables.items() if value is not None}

    def _with_results(self) -> Invocation:
        variables = self._variables()
        for step in self.handler.steps:
            # A call variable of the same name must not pass for a step's result.
            variables.pop(step.id or "", None)
            if step.id and self._has(step):
                variables[step.id] = self._result(step)
        return replace(self.invocation, call=replace(self.invocation.call, variables=variables))

    def _call_for(self, step: Step) -> Call:
        call, variables = self.invocation.call, self._variables()
        if self._is_kept_from(step):
            return Call(platform=call.platform, run_id=call.run_id)
        if not step.tool.may_read_secrets:
            variables = self.masker_of(self.invocation.tool).knowing(variables).mask(variables)
        return replace(call, variables=variables)

    @staticmethod
    def _given(step: Step, own: Invocation) -> dict[str, Any]:
        renderer, given = Renderer(own, sending=True), {}
        for name, template in (step.given or {}).items():
            with suppress(MissingVariable):  # No value means not given.
                given[name] = renderer.fill(template)
        return {name: value for name, value in given.items() if value is not None}

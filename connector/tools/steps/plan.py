"""A tool's steps, compiled: what each does, and which may run at once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from connector.expressions.language import Expression
from connector.model import Kind, Outcome
from connector.tools.handlers.reply import ReplyHandler
from connector.tools.steps.uses import Use
from connector.tools.tool import Invocation, Tool


@dataclass(frozen=True, slots=True)
class Step:
    """Each step is performed as a tool: the one that it names, or one made of its own handler."""

    key: str  # Tells it from its siblings, also after the tool has been edited.
    name: str  # For people and the agent.
    style: str  # The key that says what it does, such as `http`.
    tool: Tool
    id: str | None = None
    given: Mapping[str, Any] | None = None  # Its `with`, compiled.
    condition: Expression | None = None
    optional: bool = False
    timeout: float | None = None
    reads: frozenset[str] = frozenset()
    needs: tuple[str, ...] = ()  # Prerequisites of its tool that earlier steps must meet.
    sends: frozenset[str] = frozenset()  # The arguments and results that are in its request.

    @property
    def acts(self) -> bool:
        return self.tool.kind is Kind.ACTION

    @property
    def runs_alone(self) -> bool:
        """It changes something, guards what follows, or may have to put the run to sleep."""
        waits = self.tool.uses_zap or any(each.lock for each in self.tool.with_parts)
        return bool(self.acts or self.style == "fail" or self.needs or self.tool.remember or waits)


class Place(NamedTuple):
    """A step among all that a run may reach, which include those of the tools that it uses."""

    number: int
    name: str
    step: Step


@dataclass(frozen=True)
class StepsHandler:
    steps: tuple[Step, ...]
    reply: ReplyHandler | None
    reads: frozenset[str] | None
    uses: tuple[Use, ...] = ()
    style: str = "steps"

    def perform(self, invocation: Invocation) -> Outcome:
        raise NotImplementedError("Each step is an attempt of its own, which the engine makes.")

    @cached_property
    def waves(self) -> list[list[Step]]:
        """In order. The steps of one wave are lookups that do not read each other."""
        waves: list[list[Step]] = []
        wave_of: dict[str | None, int] = {}
        earliest = 0
        for step in self.steps:
            after = [wave_of[name] + 1 for name in step.reads if name in wave_of]
            index = wave_of[step.id] = len(waves) if step.runs_alone else max([earliest, *after])
            if index == len(waves):
                waves.append([])
            waves[index].append(step)
            if step.runs_alone:
                earliest = len(waves)
        return waves

    @cached_property
    def places(self) -> dict[str, Place]:
        """By path: the keys that lead to the step, each after a slash."""
        found = enumerate(self._descend("", ""), 1)
        return {path: Place(number, name, step) for number, (path, name, step) in found}

    def uses_of(self, path: str) -> list[Use]:
        """What the steps and the reply of its own tool read of the step at `path`."""
        outer = self.places.get(path.rpartition("/")[0])
        owner = outer.step.tool.handler if outer else self
        if path not in self.places or not isinstance(owner, StepsHandler):
            return []
        return [use for use in owner.uses if use.step == self.places[path].step.id]

    def _descend(self, path: str, name: str) -> Iterator[tuple[str, str, Step]]:
        for step in self.steps:
            yield f"{path}/{step.key}", name + step.name, step
            if isinstance(inner := step.tool.handler, StepsHandler):
                yield from inner._descend(f"{path}/{step.key}", f"{name}{step.name} / ")

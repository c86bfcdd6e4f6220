"""The handler of a `fail` step, which stops a run with the builder's own words."""

from dataclasses import dataclass

from connector.expressions.templates import Template
from connector.model import Outcome, RunStatus
from connector.tools.handlers.outcomes import unfilled
from connector.tools.handlers.rendering import Renderer
from connector.tools.tool import Invocation


@dataclass(frozen=True, slots=True)
class FailHandler:
    words: Template
    reads: frozenset[str]
    style: str = "fail"

    def perform(self, invocation: Invocation) -> Outcome:
        try:
            words = Renderer(invocation, sending=False).text(self.words)
        except Exception as error:
            return unfilled(error)
        return Outcome(RunStatus.FAILED, error=words, declined=True)

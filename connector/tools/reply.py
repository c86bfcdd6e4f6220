"""The handler that answers from a template, with no other system involved."""

from dataclasses import dataclass
from typing import Any

from connector.model import Outcome, RunStatus
from connector.tools.definition import Invocation
from connector.tools.filling import Filler
from connector.tools.outcomes import remembered, unfilled
from connector.tools.plain import plain, too_deep


@dataclass(frozen=True, slots=True)
class ReplyHandler:
    template: Any
    reads: frozenset[str]
    style: str = "reply"

    def perform(self, invocation: Invocation) -> Outcome:
        try:
            data = Filler(invocation, secrets=False).fill(self.template)
        except Exception as error:
            return unfilled(error)
        if too_deep(data):
            data = plain(data)
        return Outcome(RunStatus.SUCCEEDED, data, remembered=remembered(invocation.tool, data))

"""The handler that answers from a template, with no other system involved."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from connector.expressions.json_data import jsonable, too_deep
from connector.model import Outcome, RunStatus
from connector.tools.handlers.outcomes import remembered, unfilled
from connector.tools.handlers.rendering import Renderer
from connector.tools.tool import Invocation


@dataclass(frozen=True, slots=True)
class ReplyHandler:
    template: Any
    reads: frozenset[str]
    style: str = "reply"

    def perform(self, invocation: Invocation, optional: Collection[str] = ()) -> Outcome:
        """`optional` names the steps that gave no result, and so may be absent."""
        try:
            data = Renderer(invocation, sending=False, optional=optional).fill(self.template)
        except Exception as error:
            return unfilled(error)
        if too_deep(data):
            data = jsonable(data)
        return Outcome(
            RunStatus.SUCCEEDED,
            data,
            remembered=remembered(invocation.tool, data),
            # Words that are the same on every call are no verdict, whatever they say.
            verdict=True if isinstance(self.template, str) else None,
        )

"""The built-in tool `do_not_call`, with which an agent honours a "stop calling me" at once."""

from dataclasses import dataclass

from connector.calls.do_not_call import DO_NOT_CALL, DoNotCall, Source
from connector.database.connection import DatabaseUnavailable
from connector.model import Outcome, RunStatus
from connector.settings import Settings
from connector.tools.definition.building import build_tool
from connector.tools.tool import Invocation, Origin, Tool

DEFINITION = {
    "description": (
        "Put the person on the do-not-call list. Use it as soon as they ask not to be called again."
    ),
    "kind": "lookup",  # So it needs no worker, and is never refused. Doing it twice is harmless.
    "parameters": {
        "phone": {
            "type": "phone",
            "required": False,
            "description": "Only if they name a number other than the one that they are on.",
        }
    },
}
DONE = "They are on the do-not-call list, and will not be called again."
NO_NUMBER = "Their number is not known. Ask them for it, and use this tool again with `phone`."
NOT_STORED = "It could not be recorded just now. Use this tool again in a moment."


@dataclass(frozen=True, slots=True)
class OptOutHandler:
    do_not_call: DoNotCall | None  # None where the tool is only described.
    style: str = "reply"
    reads: frozenset[str] = frozenset()

    def perform(self, invocation: Invocation) -> Outcome:
        assert self.do_not_call
        named = (invocation.call.caller, invocation.arguments.get("phone"))
        numbers = {number for number in named if number and number.startswith("+")}
        if not numbers:
            return Outcome(RunStatus.FAILED, error=NO_NUMBER)
        try:
            for number in numbers:
                self.do_not_call.note(number, Source.TOOL)
        except DatabaseUnavailable:
            return Outcome(RunStatus.FAILED, error=NOT_STORED)
        return Outcome(RunStatus.SUCCEEDED, DONE)


def build_opt_out_tool(settings: Settings, do_not_call: DoNotCall | None = None) -> Tool:
    handler = OptOutHandler(do_not_call)
    return build_tool(
        DO_NOT_CALL, DEFINITION, origin=Origin.BUILT_IN, settings=settings, handler=handler
    )

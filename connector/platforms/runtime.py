"""A runtime that plays speech itself, and so takes the event stream in place of one reply."""

from collections.abc import Sequence

from connector.model import Answer, ToolRequest
from connector.platforms.base import Ability, Export, Inbound, Platform, Reply, status_headers
from connector.platforms.flowbot import tool_response
from connector.platforms.plain import parse_plain
from connector.tools.tool import Tool


class Runtime(Platform):
    name = "stream"
    title = "The event stream"
    abilities = frozenset({Ability.OVERRIDE_REACTION})

    def parse(self, inbound: Inbound, tool: str | None) -> list[ToolRequest]:
        return [parse_plain(inbound, tool, self.name, self.settings.region)]

    def render(self, answered: Sequence[tuple[ToolRequest, Answer]]) -> Reply:
        [(_, answer)] = answered
        return Reply(tool_response(answer, say=False, prompt=False), status_headers(answered))

    def export(self, tools: Sequence[Tool], *, token: str | None) -> Export:
        raise self.lacks("import tools")

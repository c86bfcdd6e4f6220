"""Chooses the tools that a platform is given."""

from collections.abc import Iterable

from connector.pipeline.status_tool import build_status_tool
from connector.settings import Settings
from connector.tools.tool import Origin, Tool


def exported_tools(
    tools: Iterable[Tool], settings: Settings, status_tool: Tool | None = None
) -> list[Tool]:
    """The tools, with `check_status` if any of them can be slow."""
    own = [tool for tool in tools if tool.origin is not Origin.BUILT_IN]
    if all(tool.instant for tool in own):
        return own
    return [*own, status_tool or build_status_tool(settings, {tool.name for tool in own})]

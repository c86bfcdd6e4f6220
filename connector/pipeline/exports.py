"""Chooses the tools that a platform is given."""

from collections.abc import Iterable

from connector.pipeline.status_tool import build_status_tool
from connector.settings import Settings
from connector.tools.tool import Origin, Tool


def exported_tools(
    tools: Iterable[Tool], settings: Settings, status_tool: Tool | None = None
) -> list[Tool]:
    """The tools that are not internal, with `check_status` if any of them can be slow."""
    own = [tool for tool in tools if tool.origin is not Origin.BUILT_IN]
    offered = [tool for tool in own if not tool.internal]
    if all(tool.instant for tool in offered):
        return offered
    return [*offered, status_tool or build_status_tool(settings, {tool.name for tool in own})]

"""Chooses the tools that a platform is given."""

from collections.abc import Iterable, Sequence

from connector.model import RequestError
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


def offered_tools(
    tools: Sequence[Tool], settings: Settings, on_request: Iterable[Tool]
) -> dict[str, Tool]:
    """All that an agent can be given, by name. A user's own name wins over a built-in one."""
    own = {tool.name: tool for tool in tools if tool.origin is not Origin.BUILT_IN}
    built_in = (build_status_tool(settings, own), *on_request)
    offered = {name: tool for name, tool in own.items() if not tool.internal}
    return offered | {tool.name: tool for tool in built_in if tool.name not in own}


def chosen_tools(
    tools: Sequence[Tool], names: Sequence[str], settings: Settings, on_request: Iterable[Tool]
) -> list[Tool]:
    """Like `exported_tools`, but only the named ones, if any are. A wrong name is a 422."""
    if not names:
        return exported_tools(tools, settings)
    offered = offered_tools(tools, settings, on_request)
    for name in names:
        if name not in offered:
            message = f"There is no tool named {name[:80]!r}."
            if any(tool.name == name for tool in tools):
                message = f"{name} is internal, so no agent can be given it."
            raise RequestError(422, "invalid", message)
    chosen = [offered[name] for name in names]
    own = {tool.name for tool in tools if tool.origin is not Origin.BUILT_IN}
    needed = exported_tools(chosen, settings, build_status_tool(settings, own))
    return list({tool.name: tool for tool in (*chosen, *needed)}.values())

"""Names the system that a tool waits on, so that tools which share one share its slots."""

import re

from connector.model import Kind
from connector.tools.handlers.calendar import CalendarHandler
from connector.tools.handlers.http import HttpHandler
from connector.tools.handlers.mcp import McpHandler
from connector.tools.handlers.zap import ZapHandler
from connector.tools.processes.supervisor import PythonSupervisor
from connector.tools.tool import Tool

SUBSCRIBED_ZAPS = "hooks.zapier.com"
PORT = re.compile(r":\d+$")


def upstream_of(tool: Tool, python: PythonSupervisor) -> str | None:
    handler = tool.handler
    if tool.parts:  # A run holds one slot, which counts against the system that it first acts on.
        actions_first = sorted(tool.parts, key=lambda part: part.kind is not Kind.ACTION)
        upstreams = (upstream_of(part, python) for part in actions_first if not part.parts)
        return next(filter(None, upstreams), None)
    if isinstance(handler, HttpHandler | ZapHandler):
        if handler.url is None:
            return SUBSCRIBED_ZAPS
        written = "".join(part for part in handler.url.start if isinstance(part, str))
        port = PORT.search(written)
        return f"{handler.url.host}{port[0] if port else ''}"
    if isinstance(handler, McpHandler):
        return handler.authority
    if isinstance(handler, CalendarHandler):
        return f"calendar {handler.calendar.place}"
    if handler.style == "python":
        return f"python {python.group_of(tool.full_name).name}"
    return None

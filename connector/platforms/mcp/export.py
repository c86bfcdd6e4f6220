"""What an MCP client is told of a tool, and what a person enters to connect one."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from connector.mcp.protocol import PRODUCT
from connector.model import Kind, Rerun
from connector.platforms import exporting
from connector.platforms.base import Export, Platform, Row
from connector.speech.answers import STATUS_TOOL
from connector.tools.tool import Origin, Tool

ALSO = "also"  # In the server's URL: a built-in tool to list, which not every agent needs.
NOTES = (
    "Connect the server once for each agent. The client then reads every tool from it.",
    "Have the client send the call's id as X-Call-Id, and the caller's number as X-Caller. Vapi "
    "sends the id by itself. In ElevenLabs, bind the two headers to system__conversation_id and "
    "system__caller_id. In your own code, connect once for each call. Never type in a fixed id.",
    "Without a call id nothing is remembered, and a repeated action is noticed only for a minute.",
)


def listed(tool: Tool) -> dict[str, Any]:
    """The tool's entry in `tools/list`."""
    return {
        "name": tool.name,
        "description": exporting.description(tool),
        "inputSchema": exporting.argument_schema(tool),
        "annotations": {"readOnlyHint": tool.kind is Kind.LOOKUP},
    }


def export_server(platform: Platform, tools: Sequence[Tool], token: str | None) -> Export:
    url, authorization = f"{platform.settings.base_url}/mcp", exporting.bearer(token)
    built_in = (tool.name for tool in tools if tool.origin is Origin.BUILT_IN)
    if also := [(ALSO, name) for name in built_in if name != STATUS_TOOL]:
        url += f"?{urlencode(also)}"
    timeout = max((exporting.timeout_seconds(tool, platform) for tool in tools), default=0)
    connecting = (
        Row("Server URL", url),
        Row("Transport", "Streamable HTTP"),
        Row("Header Authorization", authorization),
        Row("Timeout in seconds, at least", str(timeout)),
    )
    sheets = {
        tool.name: (*(() if place else connecting), *_listing_rows(tool))
        for place, tool in enumerate(tools)
    }
    server = {"type": "http", "url": url, "headers": {"Authorization": authorization}}
    notes = (
        *exporting.setup_notes(platform, token),
        *NOTES,
        *exporting.note(
            (tool for tool in tools if tool.prerequisites or tool.rerun is Rerun.NEVER),
            "These tools run only with a call id.",
        ),
        *exporting.note(
            (tool for tool in tools if (tool.deadline or 0) > platform.default_deadline),
            "LiveKit gives up on a tool after 5 seconds. Raise its timeout for these.",
        ),
        *exporting.unsaid_notes(tools),
        *exporting.soundless_notes(platform, tools),
        *exporting.late_result_notes(platform, tools),
    )
    return Export({"mcpServers": {PRODUCT: server}}, sheets, notes)


def _listing_rows(tool: Tool) -> list[Row]:
    entry = listed(tool)
    return [
        Row("Tool, which the client reads by itself", entry["name"]),
        Row("Description", entry["description"]),
        *exporting.parameter_rows(entry["inputSchema"]),
    ]

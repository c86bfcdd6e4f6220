"""Tools as Ultravox's `selectedTools`, over HTTP or over a data connection."""

import re
from collections.abc import Sequence
from typing import Any

from connector.platforms import exporting
from connector.platforms.base import Export, Platform, exported_reaction
from connector.tools.tool import Tool

BODY = "PARAMETER_LOCATION_BODY"
TOKEN_LABEL = "connector"


def export_tools(
    platform: Platform, tools: Sequence[Tool], token: str | None, *, data_connection: bool
) -> Export:
    base_url = platform.settings.base_url
    selected = []
    for tool in tools:
        definition = _definition(platform, tool)
        if data_connection:
            selected.append({"temporaryTool": {**definition, "dataConnection": {}}})
        else:
            selected.append(_over_http(definition, f"{base_url}/ultravox/tools/{tool.name}", token))
    document: dict[str, Any] = {"selectedTools": selected}
    if data_connection:
        document["dataConnection"] = {
            "websocketUrl": re.sub("^http", "ws", f"{base_url}/ultravox/data"),
            "headers": {"Authorization": exporting.bearer(token)},
            "dataMessages": {"state": False, "transcript": False},
        }
    notes = (
        *exporting.setup_notes(platform, token),
        "Merge this JSON into an agent's `callTemplate`, or into the body that creates a call.",
        "Ultravox sends the caller's number with a tool call only on an incoming SIP call. The "
        "call's `metadata` arrives as its variables.",
        *exporting.unsaid_notes(tools),
        *exporting.soundless_notes(platform, tools),
        *exporting.late_result_notes(platform, tools),
        f"For call events, add a webhook for `call.joined` and `call.ended` to "
        f"{base_url}/ultravox/events, and set ULTRAVOX_WEBHOOK_SECRET to its secret.",
    )
    sheets = {
        tool.name: exporting.document_rows(entry)
        for tool, entry in zip(tools, selected, strict=True)
    }
    return Export(document, sheets, platform.worded(notes))


def _definition(platform: Platform, tool: Tool) -> dict[str, Any]:
    schema = exporting.argument_schema(tool)
    return {
        "modelToolName": tool.name,
        "description": exporting.description(tool, reaction=False),
        "dynamicParameters": [
            {
                "name": name,
                "location": BODY,
                "schema": shape,
                "required": name in schema["required"],
            }
            for name, shape in schema["properties"].items()
        ],
        "automaticParameters": [
            {"name": "call_id", "location": BODY, "knownValue": "KNOWN_PARAM_CALL_ID"},
            {"name": "variables", "location": BODY, "knownValue": "KNOWN_PARAM_CALL_METADATA"},
        ],
        "timeout": f"{exporting.timeout_seconds(tool, platform)}s",
        "defaultReaction": f"AGENT_REACTION_{exported_reaction(tool).name}",
    }


def _over_http(definition: dict[str, Any], url: str, token: str | None) -> dict[str, Any]:
    option = {"requirements": {TOKEN_LABEL: {"httpAuth": {"scheme": "Bearer"}}}}
    return {
        "temporaryTool": {
            **definition,
            "http": {"baseUrlPattern": url, "httpMethod": "POST"},
            "requirements": {"httpSecurityOptions": {"options": [option]}},
        },
        "authTokens": {TOKEN_LABEL: token or exporting.TOKEN_PLACEHOLDER},
    }

"""Tools as the bodies of Vapi's `POST /tool`."""

import ast
from collections.abc import Sequence
from typing import Any

from connector.platforms import exporting
from connector.platforms.base import Export, Platform
from connector.platforms.vapi.wire import MAX_MESSAGE_CHARACTERS
from connector.speech.script import Message
from connector.tools.tool import Tool

OPERATORS: dict[type[ast.cmpop], str] = {
    ast.Eq: "eq",
    ast.NotEq: "neq",
    ast.Gt: "gt",
    ast.GtE: "gte",
    ast.Lt: "lt",
    ast.LtE: "lte",
}
KEY_NOTE = (
    "Set VAPI_API_KEY. Without it, links to recordings do not open and late analysis is lost."
)


def export_tools(platform: Platform, tools: Sequence[Tool], token: str | None) -> Export:
    document = [_definition(platform, tool, token) for tool in tools]
    notes = (
        *exporting.setup_notes(platform, token),
        "Send each entry to Vapi's `POST /tool`, or use the list as an assistant's `model.tools`.",
        "Add no request-complete or request-failed message: Vapi would speak it in place of the "
        "result. The host sends the outcome line in its reply.",
        *exporting.unsaid_notes(tools),
        *exporting.soundless_notes(platform, tools),
        *exporting.note(
            (tool for tool in tools if not tool.instant),
            "A late result is pushed through the call's control URL. Keep "
            "`monitorPlan.controlEnabled` on and `controlAuthenticationEnabled` off.",
        ),
        *([] if platform.account.api_key else [KEY_NOTE]),
        f"For call events, set the assistant's server URL to {platform.settings.base_url}"
        "/vapi/events, with the value of VAPI_WEBHOOK_SECRET as its bearer token.",
    )
    sheets = {entry["function"]["name"]: exporting.document_rows(entry) for entry in document}
    return Export(document, sheets, platform.worded(notes))


def _definition(platform: Platform, tool: Tool, token: str | None) -> dict[str, Any]:
    # The lines are all Vapi's or all the model's, so that two never play for one call.
    sayable = [m for m in exporting.before_messages(tool) if exporting.model_can_say(tool, m)]
    messages = [_start_message(message) for message in sayable]
    model_speaks = tool.script.dynamic_progress or None in messages
    if model_speaks:
        messages = [{"type": "request-start", "content": ""}]  # Or Vapi adds a filler of its own.
    schema = exporting.simple_schema(exporting.argument_schema(tool), ("pattern",))
    return {
        "type": "function",
        "async": False,  # An async tool would hide a refusal, and the host answers at once anyway.
        "function": {
            "name": tool.name,
            "description": exporting.description(tool, before=model_speaks),
            "parameters": {key: schema[key] for key in ("type", "properties", "required")},
        },
        "server": {
            "url": f"{platform.settings.base_url}/vapi/tools",
            "timeoutSeconds": exporting.timeout_seconds(tool, platform),
            "headers": {"Authorization": exporting.bearer(token)},
        },
        "messages": messages,
    }


def _start_message(message: Message) -> dict[str, Any] | None:
    text = exporting.plain_text(message)
    if text is None or len(text) > MAX_MESSAGE_CHARACTERS:
        return None
    start: dict[str, Any] = {"type": "request-start", "content": text}
    if message.condition is None:
        return start
    conditions = _conditions(message.condition.tree)
    return None if None in conditions else {**start, "conditions": conditions}


def _conditions(node: ast.AST) -> list[dict[str, str] | None]:
    """Vapi's conditions compare an argument with a value. None stands for any other test."""
    match node:
        case ast.BoolOp(op=ast.And(), values=values):
            return [condition for value in values for condition in _conditions(value)]
        case ast.Compare(left=ast.Name(id=name), ops=[op], comparators=[ast.Constant(value=value)]):
            if type(op) in OPERATORS and type(value) in (str, int, float):
                return [{"param": name, "operator": OPERATORS[type(op)], "value": str(value)}]
    return [None]

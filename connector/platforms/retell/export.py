"""Tools as entries of a Retell LLM's `general_tools`."""

from collections.abc import Sequence
from typing import Any

from connector.model import Sound
from connector.platforms import exporting
from connector.platforms.base import Export, Platform
from connector.tools.tool import Tool

TYPING = (Sound.TYPING_1, Sound.TYPING_2)


def export_tools(platform: Platform, tools: Sequence[Tool], token: str | None) -> Export:
    entries = [_definition(platform, tool, token) for tool in tools]
    notes = (
        *exporting.setup_notes(platform, token),
        "Add these entries to your Retell LLM's `general_tools`. Leave `args_at_root` off: "
        "it drops the call id.",
        *exporting.silence_notes(platform, tools),
        *exporting.note(
            (tool for tool in tools if exporting.sound(tool) not in (None, *TYPING)),
            "Retell has no hold music, so its typing sound plays instead.",
        ),
        *exporting.unsaid_notes(tools),
        *exporting.late_result_notes(platform, tools),
        f"For call events, set the agent's webhook URL to {platform.settings.base_url}"
        "/retell/events. Retell signs them with its API key: set RETELL_API_KEY.",
    )
    sheets = {entry["name"]: exporting.document_rows(entry) for entry in entries}
    return Export({"general_tools": entries}, sheets, platform.worded(notes))


def _definition(platform: Platform, tool: Tool, token: str | None) -> dict[str, Any]:
    schema = exporting.argument_schema(tool, native_progress=True)
    speaks_after = not platform.stays_silent(tool)
    return {
        "type": "custom",
        "name": tool.name,
        "description": exporting.description(tool, before=False, reaction=speaks_after),
        "url": f"{platform.settings.base_url}/retell/tools/{tool.name}",
        "method": "POST",
        "headers": {"Authorization": exporting.bearer(token)},
        "parameters": {key: schema[key] for key in ("type", "properties", "required")},
        "timeout_ms": exporting.timeout_seconds(tool, platform) * 1000,
        "speak_after_execution": speaks_after,
        "enable_typing_sound": exporting.sound(tool) is not None,
        **_before(tool),
    }


def _before(tool: Tool) -> dict[str, Any]:
    words = exporting.before_words(tool)
    if not words:
        return {"speak_during_execution": False}
    messages = exporting.before_messages(tool)
    is_single = len(messages) == 1 and messages[0].condition is None
    fixed = exporting.plain_text(messages[0]) if is_single else None
    return {
        "speak_during_execution": True,
        "execution_message_type": "static_text" if fixed else "prompt",
        "execution_message_description": fixed or words,
    }

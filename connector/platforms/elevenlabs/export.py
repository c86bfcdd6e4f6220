"""Tools as the bodies of ElevenLabs' `POST /v1/convai/tools`."""

from collections.abc import Sequence
from typing import Any

from connector.model import Sound
from connector.platforms import exporting
from connector.platforms.base import Export, Platform
from connector.speech.export_words import OBJECT_AS_TEXT
from connector.tools.tool import Tool

SOUNDS = {
    Sound.TYPING_1: "typing",
    Sound.TYPING_2: "typing",
    Sound.HOLD_MUSIC_1: "elevator1",
    Sound.HOLD_MUSIC_2: "elevator2",
    Sound.HOLD_MUSIC_3: "elevator3",
    Sound.HOLD_MUSIC_4: "elevator4",
}
OUTBOUND_NOTE = (
    "Set ELEVENLABS_API_KEY before you start outbound calls at ElevenLabs. The host needs the list "
    "of your numbers to tell which end of a call is the customer."
)


def export_tools(platform: Platform, tools: Sequence[Tool], token: str | None) -> Export:
    configs = [_config(platform, tool, token) for tool in tools]
    notes = (
        *exporting.setup_notes(platform, token),
        "Send each entry to ElevenLabs' `POST /v1/convai/tools`, then add the tools to the agent.",
        "ElevenLabs does not send its dynamic variables with a tool call. To pass some, add a "
        "body object named `variables` and bind each of its properties to one.",
        *([] if platform.account.api_key else [OUTBOUND_NOTE]),
        *exporting.unsaid_notes(tools),
        *exporting.late_result_notes(platform, tools),
        f"For call events, add a post-call webhook to {platform.settings.base_url}"
        "/elevenlabs/events, for transcripts and call initiation failures but not audio, and set "
        "ELEVENLABS_WEBHOOK_SECRET to its secret. Switch its retries on: they are off by default, "
        "and a report sent while this host restarts would be lost.",
    )
    sheets = {config["name"]: exporting.document_rows(config) for config in configs}
    return Export([{"tool_config": config} for config in configs], sheets, platform.worded(notes))


def _config(platform: Platform, tool: Tool, token: str | None) -> dict[str, Any]:
    schema = exporting.simple_schema(exporting.argument_schema(tool, native_progress=True))
    config: dict[str, Any] = {
        "type": "webhook",
        "name": tool.name,
        "description": exporting.description(tool),
        "response_timeout_secs": exporting.timeout_seconds(tool, platform),
        "pre_tool_speech": "force" if exporting.before_words(tool) else "auto",
        "api_schema": {
            "url": f"{platform.settings.base_url}/elevenlabs/tools/{tool.name}",
            "method": "POST",
            "request_headers": {
                "Authorization": exporting.bearer(token),
                "X-Call-Id": {"variable_name": "system__conversation_id"},
                "X-Caller": {"variable_name": "system__caller_id"},
                "X-Called": {"variable_name": "system__called_number"},
            },
            "request_body_schema": _with_descriptions(schema),
        },
    }
    if sound := exporting.sound(tool):
        config |= {"tool_call_sound": SOUNDS[sound], "tool_call_sound_behavior": "always"}
    return config


def _with_descriptions(schema: dict[str, Any]) -> dict[str, Any]:
    properties = {name: _filled(name, shape) for name, shape in schema["properties"].items()}
    return {**schema, "properties": properties}


def _filled(name: str, shape: dict[str, Any]) -> dict[str, Any]:
    """The model fills in only what has a description."""
    shape = {"description": f"The {name.replace('_', ' ')}.", **shape}
    if shape["type"] == "array":
        return {**shape, "items": _filled(f"{name} item", shape["items"])}
    if shape["type"] != "object":
        return shape
    if shape["properties"]:
        return _with_descriptions(shape)
    # An object with no listed properties could only be empty. The host decodes JSON text.
    words = exporting.sentences([shape["description"], OBJECT_AS_TEXT])
    return {"type": "string", "description": words}

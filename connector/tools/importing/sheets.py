"""Reads the sheets that `connector export` prints for platforms with no import format."""

import re
from contextlib import suppress
from typing import Any

import msgspec

ROW = re.compile(r" *(\S+(?: \S+)*+)(?:  +|\t|$)(.*)")
PARAMETER = re.compile(r"(?:Dynamic body parameter|Parameter) (\S+) \((\w+), (required|optional)\)")
LINE = re.compile(r"During execution, (message|condition) (\d+)")
USUAL = ("speaks", "none")
SHEET = "x-sheet"  # Marks an export of ours, and holds the keys that its sheet states outright.
SHEET_KEYS = ("reaction", "sound", "dynamic_progress", "progress_messages")


def definitions(text: str) -> list[dict[str, Any]]:
    """Each sheet in the shape of a JSON definition. Any other text gives none."""
    sheets: list[dict[str, str]] = []
    for row in filter(None, map(ROW.fullmatch, text.splitlines())):
        if row[1] == "Name":
            sheets.append({})
        if sheets:
            sheets[-1][row[1]] = row[2].strip()
    return [_definition(rows) for rows in sheets if {"Description", "URL"} <= rows.keys()]


def _definition(rows: dict[str, str]) -> dict[str, Any]:
    properties: dict[str, Any] = {}
    required = []
    lines: dict[str, dict[str, str]] = {}
    for label, value in rows.items():
        if parameter := PARAMETER.fullmatch(label):
            name, kind, need = parameter.groups()
            properties[name] = {"type": kind, "description": value}
            with suppress(msgspec.DecodeError, RecursionError):
                properties[name] = msgspec.json.decode(value.partition("Schema: ")[2], type=dict)
            required += [name] if need == "required" else []
        elif line := LINE.fullmatch(label):
            lines.setdefault(line[2], {})["text" if line[1] == "message" else "condition"] = value
    keys: dict[str, Any] = {
        "reaction": rows.get("Default reaction", ""),
        "sound": rows.get("Sound during execution", "").lower().replace(" ", "-"),
        "dynamic_progress": rows.get("During execution", "").startswith("Dynamic"),
        "progress_messages": lines and {"before": list(lines.values())},
    }
    return {
        "name": rows["Name"],
        "description": rows["Description"],
        "parameters": {"properties": properties, "required": required},
        SHEET: {key: value for key, value in keys.items() if value and value not in USUAL},
    }

"""Definitions as YAML that a person reads or types."""

import io
import textwrap
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML

from connector.tools.definition.documents import parse_document
from connector.tools.definition.errors import DefinitionError


def write_yaml(value: Mapping[str, Any]) -> str:
    if not value:
        return ""
    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.default_flow_style = False
    writer.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    writer.width = 100_000
    # YAML 1.1 takes U+0085 for a line break, so it is lost unless it is escaped.
    writer.allow_unicode = "\\x85" not in repr(value)
    writer.dump(value, text)
    return text.getvalue()


def read_yaml(text: str, under: tuple[str, ...] = ()) -> dict[str, Any]:
    """Keys of a definition, read as they would be at `under` in a tool file. Raises ValueError."""
    if not text.strip():
        return {}
    path = ("tools", "tool", *under)
    for key in reversed(path):
        text = f"{key}:\n{textwrap.indent(text, '  ', lambda line: True)}"
    try:
        document = parse_document(text.encode())
        mistakes = tuple(document.mistakes)
    except DefinitionError as error:
        mistakes = error.mistakes
    if mistakes:
        line = max((mistakes[0].line or 0) - len(path), 1)
        raise ValueError(f"Line {line}: {mistakes[0].message}")
    keys = document.data
    for key in path:
        keys = keys[key] or {}
    if not isinstance(keys, dict):
        raise ValueError("Write one setting a line, as `name: value`.")
    return keys

"""Definitions as YAML that a person reads or types, and with their secrets hidden."""

import io
import re
import textwrap
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML

from connector.privacy.masking import MASK, is_sensitive
from connector.tools.definition.documents import parse_document
from connector.tools.definition.errors import DefinitionError

HARMLESS_HEADERS = ("accept", "accept-language", "content-type", "user-agent")
SECRET_QUERY_KEYS = ("key", "auth", "code", "sig", "signature")
ONLY_A_PLACEHOLDER = re.compile(r"(\w{1,10} )?\{[^{}]*\}")
USER_INFO = re.compile(r"(?<=://)[^/@{]+(?=@)")
QUERY_PAIR = re.compile(r"(?<![^?&])([^=&?]+)=([^&?]*)")
HOOK_PATH = re.compile(r"(?<=[^/:]/)(?!\{[^{}]*\}$).+")


def write_yaml(value: Mapping[str, Any]) -> str:
    if not value:
        return ""
    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.default_flow_style = False
    writer.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    writer.width = 100_000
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


def without_secrets(source: Mapping[str, Any]) -> dict[str, Any]:
    """A placeholder gives nothing away, so it stays; a credential that was typed in does not."""
    shown = dict(source)
    if http := source.get("http"):
        shown["http"] = {**_hidden(http), "url": _hidden_url(http["url"])}
        if isinstance(http.get("body"), str):
            shown["http"]["body"] = _hidden_url(http["body"])  # It may be a form.
        if "headers" in http:
            shown["http"]["headers"] = {
                name: _hidden(value, secret=name.lower() not in HARMLESS_HEADERS)
                for name, value in http["headers"].items()
            }
    if hook := source.get("zap", {}).get("url"):
        shown["zap"] = {"url": HOOK_PATH.sub(MASK, _hidden_url(hook))}
    if "parameters" in source:
        shown["parameters"] = _hidden_defaults(source["parameters"])
    return shown


def _hidden(value: Any, *, secret: bool = False) -> Any:
    if isinstance(value, dict):
        return {key: _hidden(item, secret=secret or _is_secret(key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_hidden(item, secret=secret) for item in value]
    return MASK if secret and not ONLY_A_PLACEHOLDER.fullmatch(str(value)) else value


def _hidden_url(url: str) -> str:
    def pair(found: re.Match[str]) -> str:
        return f"{found[1]}={_hidden(found[2], secret=_is_secret(found[1]))}"

    return QUERY_PAIR.sub(pair, USER_INFO.sub(MASK, url))


def _hidden_defaults(parameters: Mapping[str, Any]) -> dict[str, Any]:
    shown = {name: dict(keys) for name, keys in parameters.items()}
    for name, keys in shown.items():
        if "default" in keys:
            secret = keys.get("sensitive") or is_sensitive(name)
            keys["default"] = _hidden(keys["default"], secret=secret)
        if "properties" in keys:
            keys["properties"] = _hidden_defaults(keys["properties"])
    return shown


def _is_secret(key: str) -> bool:
    return is_sensitive(key) or key.lower() in SECRET_QUERY_KEYS

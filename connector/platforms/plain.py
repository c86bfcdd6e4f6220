"""The plain tool call: flat arguments as JSON, a form or a query, with the call in headers."""

import codecs
from typing import Any
from urllib.parse import parse_qs

import msgspec

from connector.model import Call, ToolRequest
from connector.platforms.base import Inbound
from connector.platforms.reading import (
    limit_size,
    read_id,
    read_object,
    read_variables,
    tool_request,
    unreadable,
)


def parse_plain(inbound: Inbound, tool: str | None, platform: str) -> ToolRequest:
    headers = inbound.headers
    header_variables = headers.get("X-Call-Variables", "")
    arguments = read_fields(inbound, other_bytes=len(header_variables))
    call = Call(
        read_id(headers.get("X-Call-Id"), "X-Call-Id")
        or read_id(arguments.get("call_id"), "call_id"),
        read_id(headers.get("X-Caller"), "X-Caller") or read_id(arguments.get("caller"), "caller"),
        _header_variables(header_variables)
        or read_variables(arguments.get("variables", ""), "variables"),
        platform,
    )
    return tool_request(tool, arguments, call, headers=headers)


def read_fields(inbound: Inbound, other_bytes: int = 0) -> dict[str, Any]:
    """The request's values, from its JSON, its form or its query."""
    fields = dict(inbound.fields)
    body = inbound.body.removeprefix(codecs.BOM_UTF8).strip()
    if inbound.is_form and not body.startswith((b"{", b"[")):
        body = b""
    limit_size(other_bytes + len(body))
    if inbound.is_form and body:
        # `curl -d` calls JSON a form. The fields made from it would hold its values unmasked.
        for name in parse_qs(inbound.body.decode(errors="replace"), keep_blank_values=True):
            fields.pop(name, None)
    if fields:
        limit_size(other_bytes + len(body) + len(msgspec.json.encode(fields)))
    if body:
        fields.update(read_object(body, "The body"))
    return fields


def _header_variables(value: str) -> dict[str, Any]:
    if not value:
        return {}
    try:
        text = value.encode("latin-1").decode()  # WSGI hands over a header's bytes as Latin-1.
    except UnicodeError:
        raise unreadable("X-Call-Variables must be JSON in UTF-8.") from None
    return read_variables(text, "X-Call-Variables")

"""The plain tool call: flat arguments as JSON, a form or a query, with the call in headers."""

import codecs
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs

import msgspec

from connector.model import Call, ToolRequest
from connector.platforms.base import Inbound
from connector.platforms.callers import read_caller
from connector.platforms.reading import (
    limit_size,
    read_call_id,
    read_number,
    read_object,
    read_variables,
    tool_request,
    unreadable,
)


def parse_plain(inbound: Inbound, tool: str | None, platform: str, region: str) -> ToolRequest:
    """`region` is that of a caller's number without a country code."""
    headers = inbound.headers
    header_variables = headers.get("X-Call-Variables", "")
    arguments = read_fields(inbound, other_bytes=len(header_variables))
    call = Call(
        read_call_id(headers.get("X-Call-Id"), "X-Call-Id")
        or read_call_id(arguments.get("call_id"), "call_id"),
        _caller(headers, arguments, region),
        _header_variables(header_variables)
        or read_variables(arguments.get("variables", ""), "variables"),
        platform,
    )
    return tool_request(tool, arguments, call, headers=headers)


def call_in_headers(headers: Mapping[str, str], platform: str, region: str) -> Call:
    return Call(
        read_call_id(headers.get("X-Call-Id"), "X-Call-Id"),
        _caller(headers, {}, region),
        _header_variables(headers.get("X-Call-Variables", "")),
        platform,
    )


def with_caller(request: ToolRequest, caller: str | None) -> ToolRequest:
    return replace(request, call=replace(request.call, caller=caller))


def _caller(headers: Mapping[str, str], arguments: dict[str, Any], region: str) -> str | None:
    # If the header says that the number is withheld, the model's `caller` must not stand in.
    if sent := read_call_id(headers.get("X-Caller"), "X-Caller"):
        return read_caller(sent, region)
    return read_number(arguments.get("caller"), "caller", region)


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

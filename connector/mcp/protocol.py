"""The names and codes of MCP that its server and its client share."""

import base64
import re
from enum import IntEnum
from functools import cache

# From this revision on there is no `initialize`: each request states its version in `_meta`.
STATELESS_VERSION = "2026-07-28"
HANDSHAKE_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")  # Newest first.

VERSION_HEADER = "MCP-Protocol-Version"
METHOD_HEADER = "Mcp-Method"
NAME_HEADER = "Mcp-Name"
SESSION_HEADER = "Mcp-Session-Id"
EVENT_STREAM = "text/event-stream"

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
CLIENT_KEY = "io.modelcontextprotocol/clientInfo"
SERVER_KEY = "io.modelcontextprotocol/serverInfo"

CALL_TOOL = "tools/call"
LIST_TOOLS = "tools/list"
PRODUCT = "voice-connector"

ENCODED = re.compile(r"=\?base64\?(.*)\?=")


class Code(IntEnum):
    """JSON-RPC errors. Each of these refuses a request, where any other may follow some work."""

    PARSE_ERROR = -32700
    INVALID_REQUEST = -32600
    UNKNOWN_METHOD = -32601
    INVALID_PARAMS = -32602
    HEADER_MISMATCH = -32020
    MISSING_CAPABILITY = -32021
    UNSUPPORTED_VERSION = -32022


@cache
def implementation() -> dict[str, str]:
    """How the host names itself to the other side."""
    from importlib.metadata import version  # It is slow to import, and most commands never need it.

    return {"name": PRODUCT, "version": version(PRODUCT)}


def to_header(text: str) -> str:
    """Text that a header could not carry unchanged goes as Base64."""
    is_plain = text.isascii() and text.isprintable() and text == text.strip()
    if is_plain and not ENCODED.fullmatch(text):
        return text
    return f"=?base64?{base64.b64encode(text.encode()).decode()}?="


def from_header(value: str) -> str | None:
    """None if its Base64 is broken."""
    if not (encoded := ENCODED.fullmatch(value)):
        return value
    try:
        return base64.b64decode(encoded[1], validate=True).decode()
    except ValueError:
        return None

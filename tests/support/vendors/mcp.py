"""An MCP client. What it sends and is told is checked against the protocol's own schemas."""

import json
from functools import cache

from tests.support.vendors.base import CALLER, Vendor, present
from tests.support.vendors.contracts import MISSING, spec

NEW, OLD = "2026-07-28", "2025-11-25"
PREFIX = "io.modelcontextprotocol/"


@cache
def _validator(version, name):
    from jsonschema import Draft202012Validator

    return Draft202012Validator({**spec(f"mcp-{version}"), "$ref": f"#/$defs/{name}"})


def check(version, name, payload):
    """Return the payload. Without the schema it goes unchecked, and the run's summary says so."""
    if f"mcp-{version}" not in MISSING:
        errors = [error.message[:500] for error in _validator(version, name).iter_errors(payload)]
        assert not errors, f"{name}: {errors}"
    return payload


def rpc(version, method, params=None, request_id=1):
    """A request's body and headers in that revision."""
    params, headers = dict(params or {}), {"MCP-Protocol-Version": version}
    if version == NEW:
        own = {f"{PREFIX}protocolVersion": NEW, f"{PREFIX}clientCapabilities": {}}
        params["_meta"] = own | params.get("_meta", {})
        headers |= present(**{"Mcp-Method": method, "Mcp-Name": params.get("name")})
    headers["Accept"] = "application/json, text/event-stream"
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}, headers


class Mcp(Vendor):
    name = "mcp"
    version = NEW

    def tool_call(self, tool, arguments, *, token, call_id="call-1", caller=CALLER, variables=None):
        body, headers = rpc(self.version, "tools/call", {"name": tool, "arguments": arguments})
        headers |= present(**{"X-Call-Id": call_id, "X-Caller": caller})
        headers |= present(**{"X-Call-Variables": variables and json.dumps(variables)})
        return self.sent("/mcp", check(self.version, "CallToolRequest", body), token, headers)

    def told(self, reply):
        [block] = check(self.version, "CallToolResult", reply["result"])["content"]
        return block["text"]

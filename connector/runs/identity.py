"""Digests that say when two requests, or two calls, are the same."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any

import msgspec

from connector.expressions.scope import CALL_NAMES
from connector.model import Kind, ToolRequest
from connector.tools.tool import Tool

_canonical = msgspec.json.Encoder(order="sorted").encode


def ledger_id(platform: str, call_id: str) -> str:
    return blake2b(f"{platform} {call_id}".encode(), digest_size=12).hexdigest()


def call_context(request: ToolRequest) -> dict[str, str] | None:
    """What a request tells of its call, as the scripts take it."""
    call = request.call
    if call.id is None:
        return None
    context = {
        "ledger": ledger_id(call.platform, call.id),
        "platform": call.platform,
        "id": call.id,
    }
    if call.caller:
        context["caller"] = call.caller
    return context


def key_on_call(digest: str, ledger: str | None, fingerprints: Sequence[str]) -> str:
    """Agents reuse keys such as `1`, so theirs belong to one call and one set of arguments."""
    return f"{digest}:{ledger or ''}:{fingerprints[0]}"


class Fingerprints:
    """Keyed, so that a short secret such as a PIN cannot be guessed back from one."""

    def __init__(self, secret_key: str) -> None:
        self._key = blake2b(secret_key.encode(), digest_size=32).digest()

    def digest(self, *parts: object) -> str:
        return blake2b(_canonical(parts), key=self._key, digest_size=12).hexdigest()

    def of(self, tool: Tool, request: ToolRequest, cleaned: Mapping[str, Any]) -> tuple[str, ...]:
        """Of the raw arguments, then the cleaned ones: "in 20 minutes" matches only as raw."""
        names = tool.parameters.names if tool.same_when is None else tool.same_when
        # Without a call id, the caller's number is all that tells two callers apart.
        who: object = None if request.call.id else (request.call.platform, request.call.caller)
        if request.trial and request.trial.fake:  # What was pretended has not been done.
            who = (who, request.trial.fake, request.trial.result)
        values = {name: cleaned.get(name) for name in names}
        raw = {name: request.arguments.get(name, values[name]) for name in names}
        if _is_known_as_sent(tool) and (sent := dict(request.arguments)) != raw:
            # A parameter that is added or removed during the call changes the other two.
            return tuple(self.digest(tool.name, who, each) for each in (raw, sent, values))
        if raw == values:
            return (self.digest(tool.name, who, values),)
        return self.digest(tool.name, who, raw), self.digest(tool.name, who, values)


def _is_known_as_sent(tool: Tool) -> bool:
    """Not when a default reads a variable, since the same words may then mean another request."""
    return (
        tool.kind is Kind.ACTION and tool.same_when is None and tool.parameters.reads <= CALL_NAMES
    )

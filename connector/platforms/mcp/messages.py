"""Reads a client's JSON-RPC message in either era of MCP, and wraps what answers it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from connector.mcp import protocol
from connector.mcp.protocol import HANDSHAKE_VERSIONS, STATELESS_VERSION, VERSION_HEADER, Code
from connector.model import RequestError
from connector.platforms.base import Inbound
from connector.platforms.reading import ABSENT, decode, limit_size

Id = str | int
VERSIONS = (STATELESS_VERSION, *HANDSHAKE_VERSIONS)


class Meta(msgspec.Struct, frozen=True):
    progress_token: Id | None = msgspec.field(name="progressToken", default=None)
    version: str | None = msgspec.field(name=protocol.VERSION_KEY, default=None)
    capabilities: dict[str, msgspec.Raw] | None = msgspec.field(
        name=protocol.CAPABILITIES_KEY, default=None
    )


class Params(msgspec.Struct, frozen=True):
    name: str | None = None
    arguments: msgspec.Raw = ABSENT
    offered_version: str | None = msgspec.field(name="protocolVersion", default=None)
    meta: Meta | None = msgspec.field(name="_meta", default=None)


class _Envelope(msgspec.Struct):
    jsonrpc: str
    id: Id | None = None
    method: str | None = None
    params: msgspec.Raw = ABSENT


WHOLE = msgspec.json.Decoder(msgspec.Raw)
ENVELOPE = msgspec.json.Decoder(_Envelope)
PARAMS: msgspec.json.Decoder[Params | None] = msgspec.json.Decoder(Params | None)


class RpcError(RequestError):
    """A refusal in JSON-RPC's own form. `status` is still its HTTP status."""

    def __init__(
        self, status: int, code: Code, message: str, request_id: Id | None = None, data: Any = None
    ) -> None:
        super().__init__(status, code.name.lower(), message)
        error = {"code": code.value, "message": message, **({"data": data} if data else {})}
        named = {} if request_id is None else {"id": request_id}
        self.body = {"jsonrpc": "2.0", **named, "error": error}


@dataclass(frozen=True, slots=True)
class Message:
    """A request. Its id comes round again on other calls, so it serves only to answer it."""

    id: Id
    method: str
    params: Params
    stateless: bool  # It is of the revision that has no `initialize`.

    @property
    def progress_token(self) -> Id | None:
        return self.params.meta.progress_token if self.params.meta else None

    def result(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        if self.stateless:
            meta = {protocol.SERVER_KEY: protocol.implementation(), **fields.get("_meta", {})}
            fields = {"resultType": "complete", **fields, "_meta": meta}
        return {"jsonrpc": "2.0", "id": self.id, "result": fields}

    def progress(self, count: int, line: str | None) -> dict[str, Any]:
        params = {"progressToken": self.progress_token, "progress": count}
        if line:
            params["message"] = line
        return {"jsonrpc": "2.0", "method": "notifications/progress", "params": params}

    def error(self, status: int, code: Code, text: str, data: Any = None) -> RpcError:
        return RpcError(status, code, text, self.id, data)


def read_message(inbound: Inbound) -> Message | None:
    """None for a notification or a response, which get no answer. Raises `RpcError`."""
    envelope = _envelope(inbound.body)
    if envelope.id is None or envelope.method is None:
        return None
    try:
        params = decode(PARAMS, envelope.params, "`params`") or Params()
    except RequestError as error:
        raise RpcError(400, Code.INVALID_PARAMS, error.message, envelope.id) from None
    version = inbound.headers.get(VERSION_HEADER, "").strip()
    meta = params.meta or Meta()
    # Some older clients send their own newest version with `initialize`, before one is agreed.
    may_be_new = version == STATELESS_VERSION or envelope.method != "initialize"
    names_new = may_be_new and version not in ("", *HANDSHAKE_VERSIONS)
    message = Message(envelope.id, envelope.method, params, names_new or meta.version is not None)
    if message.stateless:
        _check_version(message, meta, version)
        _check_headers(message, inbound.headers)
    return message


def _envelope(body: bytes) -> _Envelope:
    try:
        limit_size(len(body))
        raw = decode(WHOLE, body)
    except RequestError as error:
        raise RpcError(error.status, Code.PARSE_ERROR, error.message) from None
    try:
        envelope = decode(ENVELOPE, raw)
    except RequestError as error:
        text = f"Send one JSON-RPC message in each request. {error.message}"
        raise RpcError(400, Code.INVALID_REQUEST, text) from None
    if envelope.jsonrpc != "2.0":
        raise RpcError(400, Code.INVALID_REQUEST, '`jsonrpc` must be "2.0".', envelope.id)
    if envelope.id is None and not (envelope.method or "").startswith("notifications/"):
        raise RpcError(400, Code.INVALID_REQUEST, "The request has no `id`. Nothing was done.")
    return envelope


def _check_version(message: Message, meta: Meta, header: str) -> None:
    if meta.version is not None and header != meta.version:
        text = f"The {VERSION_HEADER} header must name the version in `_meta`."
        raise message.error(400, Code.HEADER_MISMATCH, text)
    if header != STATELESS_VERSION:
        data = {"supported": VERSIONS, "requested": header}
        raise message.error(400, Code.UNSUPPORTED_VERSION, "Unsupported protocol version", data)
    if meta.version is None or meta.capabilities is None:
        text = f"`_meta` must hold {protocol.VERSION_KEY} and {protocol.CAPABILITIES_KEY}."
        raise message.error(400, Code.INVALID_PARAMS, text)


def _check_headers(message: Message, headers: Mapping[str, str]) -> None:
    """A gateway may have let the request through by these, so they must tell the truth."""
    expected = {protocol.METHOD_HEADER: message.method}
    if message.method == protocol.CALL_TOOL and message.params.name:
        expected[protocol.NAME_HEADER] = message.params.name
    for name, value in expected.items():
        if protocol.from_header(headers.get(name, "").strip()) != value:
            text = f"The {name} header is missing, or does not match the body."
            raise message.error(400, Code.HEADER_MISMATCH, text)

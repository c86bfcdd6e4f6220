"""The frames of an Ultravox data connection. The socket itself belongs to the web layer."""

from collections.abc import Mapping
from typing import Any

import msgspec

from connector.model import Answer, Call, RequestError, ToolRequest
from connector.platforms.auth import digest, matches, presents_token, require_header
from connector.platforms.base import Inbound
from connector.platforms.reading import (
    ABSENT,
    decode,
    limit_size,
    read_call_id,
    read_number,
    read_object,
    read_variables,
    tool_request,
    unreadable,
)
from connector.platforms.ultravox import Ultravox


class Frame(msgspec.Struct, rename="camel"):
    type: str | None = None
    call_id: str | None = None
    tool_name: str | None = None
    invocation_id: str | None = None
    parameters: msgspec.Raw = ABSENT


FRAME = msgspec.json.Decoder(Frame)


class FrameError(RequestError):
    """A frame that cannot be served. Send `frame` back, if there is one, and read on."""

    def __init__(self, error: RequestError, invocation_id: str | None) -> None:
        super().__init__(error.status, error.code, error.message)
        self.frame = error_frame(invocation_id, error) if invocation_id else None


class DataConnection:
    """One call's connection. Making it checks the handshake, and may raise a 401."""

    def __init__(self, platform: Ultravox, handshake: Inbound) -> None:
        headers = handshake.headers
        signed = "X-Ultravox-Signature" in headers
        if signed and not presents_token(headers, platform.settings.tool_tokens):
            platform.require_signature(
                headers,
                require_header(headers, "X-Ultravox-Call-ID").encode(),
                "X-Ultravox-Signature",
                "X-Ultravox-Signature-Timestamp",
            )
        else:
            platform.authenticate(handshake)
        self._platform = platform
        self._headers = headers
        self.call_id = read_call_id(headers.get("X-Ultravox-Call-ID"), "X-Ultravox-Call-ID")

    def renew(self, platform: Ultravox) -> bool:
        """Take up changed settings. False if they no longer hold the handshake's credential."""
        self._platform, headers = platform, self._headers
        names = ("X-Ultravox-Call-ID", "X-Ultravox-Signature-Timestamp")
        signed = [headers.get(name, "").strip().encode() for name in names]
        expected = [digest(secret, signed) for secret in platform.event_secrets]
        offered = headers.get("X-Ultravox-Signature", "").split(",")
        is_signed = any(matches(signature.strip(), expected) for signature in offered)
        return is_signed or presents_token(headers, platform.settings.tool_tokens)

    def read(self, text: str | bytes) -> ToolRequest | None:
        """The tool call in a frame. Audio and other messages give None."""
        if not isinstance(text, str):
            return None
        frame = Frame()
        try:
            frame = decode(FRAME, text.encode(), "The frame")
            if frame.type == "call_started":
                self.call_id = self.call_id or read_call_id(frame.call_id, "callId")
            return self._request(frame) if frame.type == "data_connection_tool_invocation" else None
        except RequestError as error:
            raise FrameError(error, frame.invocation_id) from None

    def _request(self, frame: Frame) -> ToolRequest:
        if not frame.invocation_id:
            raise unreadable("The invocation has no invocationId.")
        limit_size(len(frame.parameters))
        arguments = read_object(frame.parameters, "parameters")
        call = Call(
            self.call_id or read_call_id(arguments.get("call_id"), "call_id"),
            read_number(arguments.get("caller"), "caller", self._platform.settings.region),
            read_variables(arguments.get("variables", ""), "variables"),
            Ultravox.name,
        )
        request = tool_request(frame.tool_name, arguments, call, invocation_id=frame.invocation_id)
        return self._platform.with_sip_caller(request)


def result_frame(request: ToolRequest, answer: Answer) -> str:
    fields = {
        "result": answer.text,
        "responseType": "tool-response",
        "agentReaction": answer.reaction.value,
    }
    return _frame(request.invocation_id, fields)


def error_frame(invocation_id: str | None, error: RequestError) -> str:
    """The model never sees the message; it is for whoever reads Ultravox's call history."""
    kind = "undefined" if error.status == 404 else "implementation-error"
    return _frame(invocation_id, {"errorType": kind, "errorMessage": error.message})


def _frame(invocation_id: str | None, fields: Mapping[str, Any]) -> str:
    message = {"type": "data_connection_tool_result", "invocationId": invocation_id, **fields}
    return msgspec.json.encode(message).decode()

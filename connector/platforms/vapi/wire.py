"""Vapi's tool-call message, in each of its documented shapes, and the reply to it."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from connector.model import Answer, AnswerStatus, Call, RequestError, ToolRequest
from connector.platforms.reading import (
    ABSENT,
    decode,
    limit_size,
    read_id,
    read_object,
    tool_request,
    unreadable,
)
from connector.platforms.replies import worded_lines

TOOL_CALLS = ("tool-calls", None)  # The spec does not require a type.
MAX_BATCH = 32
MAX_MESSAGE_CHARACTERS = 1000
ERRORS = (AnswerStatus.FAILED, AnswerStatus.UNKNOWN, AnswerStatus.INVALID)

UrlFilter = Callable[[str | None], str | None]


class Party(msgspec.Struct):
    number: str | None = None


class Monitor(msgspec.Struct, rename="camel"):
    control_url: str | None = None


class Overrides(msgspec.Struct, rename="camel"):
    variable_values: msgspec.Raw = ABSENT
    metadata: dict[str, Any] | None = None


class VendorCall(msgspec.Struct, rename="camel"):
    id: str = ""
    customer: Party | None = None
    monitor: Monitor | None = None
    assistant_overrides: Overrides | None = None

    @property
    def control_url(self) -> str | None:
        return self.monitor.control_url if self.monitor else None

    @property
    def overrides(self) -> Overrides:
        return self.assistant_overrides or Overrides()


class Chat(msgspec.Struct, rename="camel"):
    id: str | None = None
    session_id: str | None = None


class Function(msgspec.Struct):
    name: str | None = None
    arguments: msgspec.Raw = ABSENT
    parameters: msgspec.Raw = ABSENT


class ToolCall(Function):
    id: str | None = None
    function: Function | None = None

    @property
    def given(self) -> msgspec.Raw:
        for holder in (self.function or self, self):
            for value in (holder.arguments, holder.parameters):
                if value != ABSENT:
                    return value
        return ABSENT


class ToolWithCall(msgspec.Struct, rename="camel"):
    name: str | None = None
    function: Function | None = None
    tool_call: ToolCall | None = None


class Message(msgspec.Struct, rename="camel"):
    type: str | None = None
    call: VendorCall | None = None
    chat: Chat | None = None
    customer: Party | None = None
    tool_call_list: list[ToolCall] | None = None
    tool_with_tool_call_list: list[ToolWithCall] | None = None


class Envelope(msgspec.Struct):
    message: Message


class Kind(msgspec.Struct):
    type: str | None = None


class KindEnvelope(msgspec.Struct):
    message: Kind


ENVELOPE = msgspec.json.Decoder(Envelope)
KIND = msgspec.json.Decoder(KindEnvelope)


def message_type(body: bytes) -> str | None:
    return decode(KIND, body).message.type


def parse(body: bytes, platform: str, callable_url: UrlFilter) -> list[ToolRequest]:
    try:
        message = decode(ENVELOPE, body).message
    except RequestError:
        # Another type may have any shape. Asking first would read each transcript twice.
        if message_type(body) in TOOL_CALLS:
            raise
        return []
    if message.type not in TOOL_CALLS:
        return []
    tool_calls = message.tool_call_list or _listed_with_tools(message)
    if len(tool_calls) > MAX_BATCH:
        raise RequestError(413, "too_large", f"A batch may hold at most {MAX_BATCH} tool calls.")
    chat = message.chat or Chat()
    call = message.call or VendorCall(chat.session_id or chat.id or "")
    variables = call.overrides.variable_values
    limit_size(len(variables) + sum(len(tool_call.given) for tool_call in tool_calls))
    customer = message.customer or call.customer or Party()
    context = Call(
        read_id(call.id, "call.id"),
        read_id(customer.number, "customer.number"),
        read_object(variables, "variableValues"),
        platform,
    )
    control_url = callable_url(call.control_url)
    return [_request(tool_call, context, control_url) for tool_call in tool_calls]


def _listed_with_tools(message: Message) -> list[ToolCall]:
    tool_calls = []
    for tool in message.tool_with_tool_call_list or ():
        if tool_call := tool.tool_call:
            tool_call.name = tool_call.name or (tool.function or tool).name
            tool_calls.append(tool_call)
    return tool_calls


def _request(tool_call: ToolCall, call: Call, control_url: str | None) -> ToolRequest:
    invocation_id = read_id(tool_call.id, "A tool call's id")
    if not invocation_id:
        raise unreadable("A tool call has no id, so it cannot be answered.")
    return tool_request(
        (tool_call.function or tool_call).name or tool_call.name,
        read_object(tool_call.given, "A tool call's arguments"),
        call,
        invocation_id=invocation_id,
        control_url=control_url,
    )


def render(answered: Sequence[tuple[ToolRequest, Answer]]) -> dict[str, Any]:
    alone = len(answered) == 1
    return {"results": [_result(request, answer, alone=alone) for request, answer in answered]}


def _result(request: ToolRequest, answer: Answer, *, alone: bool) -> dict[str, Any]:
    failed = answer.status in ERRORS
    result: dict[str, Any] = {"toolCallId": request.invocation_id, "name": request.tool}
    data, *labelled = worded_lines(answer)
    # The note stays with the data, in the history: it may hold a reference for later.
    notes = labelled[:1] if answer.guidance else []
    hint = " ".join(labelled[len(notes) :])
    # An `assistant` message would be spoken in place of the model's answer, and the data would go
    # unused. How Vapi treats several messages in one batch is not documented.
    if alone and 0 < len(hint) <= MAX_MESSAGE_CHARACTERS:
        kind = "request-failed" if failed else "request-complete"
        result["message"] = {"type": kind, "role": "system", "content": hint}
        labelled = notes
    # Vapi takes one line. The data goes last, so that nothing in it can pose as the host's words.
    text = " ".join([*labelled, f"Result: {data}"]) if labelled else data
    result["error" if failed else "result"] = " ".join(text.splitlines())
    return result

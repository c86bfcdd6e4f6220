"""Turns Vapi's calls and server messages into call reports."""

from typing import Any

import msgspec

from connector.platforms import reporting
from connector.platforms.calling import CallOutcome, CallReport, Direction, Phase
from connector.platforms.reading import decode, read_object
from connector.platforms.vapi.wire import Party, UrlFilter, VendorCall, message_type

PHASES = {
    "scheduled": Phase.CREATED,
    "queued": Phase.CREATED,
    "ringing": Phase.CREATED,
    "in-progress": Phase.STARTED,
    "forwarding": Phase.STARTED,
    "ended": Phase.ENDED,
}
DIRECTIONS = {
    "inboundPhoneCall": Direction.INBOUND,
    "outboundPhoneCall": Direction.OUTBOUND,
    "webCall": Direction.WEB,
}
# Vapi has hundreds of reasons and adds more, so they are told apart by their words, in this order.
OUTCOME_WORDS = (
    (CallOutcome.VOICEMAIL, ("voicemail",)),
    (CallOutcome.BUSY, ("customer-busy",)),
    (CallOutcome.NO_ANSWER, ("customer-did-not-answer", "hungup-before-call-connect")),
    (CallOutcome.FAILED, ("error", "failed", "not-found", "not-valid", "misdialed", "rejected")),
    (CallOutcome.FAILED, ("assistant-request", "join-timed-out", "worker-shutdown", "permission")),
    (CallOutcome.COMPLETED, ("ended-call", "end-call", "forward", "completed", "hook-executed")),
    (CallOutcome.COMPLETED, ("exceeded-max-duration", "silence-timed-out")),
)


class Analysis(msgspec.Struct, rename="camel"):
    summary: str | None = None
    structured_data: Any = None


class Mono(msgspec.Struct, rename="camel"):
    combined_url: str | None = None


class Recording(msgspec.Struct):
    mono: Mono | None = None


class Artifact(msgspec.Struct, rename="camel"):
    transcript: str | None = None
    recording: Recording | None = None
    recording_url: str | None = None
    structured_outputs: dict[str, Any] | None = None


class FetchedCall(VendorCall, rename="camel"):
    id: str
    type: str | None = None
    status: str | None = None
    assistant_id: str | None = None
    phone_number: Party | None = None
    started_at: str | None = None
    ended_at: str | None = None
    ended_reason: str | None = None
    analysis: Analysis | None = None
    artifact: Artifact | None = None


class Message(msgspec.Struct, rename="camel"):
    """Its own fields are newer than those of its `call`, which is as it was at the start."""

    call: FetchedCall | None = None
    status: str | None = None
    customer: Party | None = None
    phone_number: Party | None = None
    started_at: str | None = None
    ended_at: str | None = None
    ended_reason: str | None = None
    analysis: Analysis | None = None
    artifact: Artifact | None = None


class Event(msgspec.Struct):
    message: Message


EVENT = msgspec.json.Decoder(Event)


def read_event(body: bytes, callable_url: UrlFilter) -> CallReport | None:
    kind = message_type(body)
    if kind not in ("status-update", "end-of-call-report"):
        return None
    message = decode(EVENT, body).message
    is_final = kind == "end-of-call-report"
    phase = Phase.ENDED if is_final else PHASES.get(message.status or "")
    if phase is None or message.call is None:  # A chat has no call.
        return None
    newer = {
        name: value
        for name, value in msgspec.structs.asdict(message).items()
        if value is not None and name != "call"
    }
    call = msgspec.structs.replace(message.call, **newer)
    return _report(call, phase, callable_url, more_coming=phase is Phase.ENDED and not is_final)


def fetched(call: FetchedCall, callable_url: UrlFilter) -> CallReport:
    phase = PHASES.get(call.status or "", Phase.ENDED if call.ended_at else Phase.CREATED)
    analysed = bool(_extracted(call) or (call.analysis and call.analysis.summary))
    more_coming = phase is Phase.ENDED and bool(call.started_at) and not analysed
    return _report(call, phase, callable_url, more_coming=more_coming)


def _report(
    call: FetchedCall, phase: Phase, callable_url: UrlFilter, *, more_coming: bool
) -> CallReport:
    direction = DIRECTIONS.get(call.type or "")
    ours = (call.phone_number or Party()).number
    theirs = (call.customer or Party()).number
    artifact = call.artifact or Artifact()
    mono = (artifact.recording or Recording()).mono or Mono()
    return CallReport(
        reporting.vendor_id(call.id),
        phase,
        call_id=reporting.our_call_id(call.overrides.metadata),
        more_coming=more_coming,
        agent_id=call.assistant_id,
        direction=direction,
        from_number=ours if direction is Direction.OUTBOUND else theirs,
        to_number=theirs if direction is Direction.OUTBOUND else ours,
        started_at=reporting.iso_time(call.started_at),
        ended_at=reporting.iso_time(call.ended_at),
        outcome=outcome(call.ended_reason or "") if phase is Phase.ENDED else None,
        end_reason=call.ended_reason,
        summary=(call.analysis or Analysis()).summary,
        transcript=artifact.transcript,
        recording_url=mono.combined_url or artifact.recording_url,
        extracted=_extracted(call),
        variables=read_object(call.overrides.variable_values, "variableValues"),
        control_url=callable_url(call.control_url),
    )


def outcome(reason: str) -> CallOutcome:
    for found, words in OUTCOME_WORDS:
        if any(word in reason for word in words):
            return found
    return CallOutcome.UNKNOWN


def _extracted(call: FetchedCall) -> dict[str, Any]:
    data = (call.analysis or Analysis()).structured_data
    extracted = dict(data) if isinstance(data, dict) else {"data": data} if data else {}
    for key, output in ((call.artifact or Artifact()).structured_outputs or {}).items():
        if isinstance(output, dict):
            extracted[str(output.get("name") or key)] = output.get("result")
    return extracted

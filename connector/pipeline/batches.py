"""Answers the tool calls of one request side by side, in their order."""

import queue
from collections.abc import Sequence
from dataclasses import replace

from connector.logs import log
from connector.model import Answer, Outcome, RequestError, RunStatus, ToolRequest
from connector.pipeline.answering import Pipeline
from connector.pipeline.replies import NO_SCRIPT, PendingRequest
from connector.platforms.reading import UnreadableRequest
from connector.runs.local import Spawn
from connector.speech import answers

SEND_AGAIN = "Call this tool again, with its arguments as one complete JSON object."


def answer_all(
    pipeline: Pipeline, spawn: Spawn, requests: Sequence[PendingRequest], *, batch: bool
) -> list[tuple[ToolRequest, Answer]]:
    """In a `batch`, a call that is refused outright gets an answer too, and spoils no other."""
    if not batch:
        return [(pending.request, pipeline.answer(pending)) for pending in requests]
    if len(requests) == 1:
        return [(requests[0].request, _answer(pipeline, requests[0]))]
    slots: list[queue.SimpleQueue[Answer | Exception]] = [queue.SimpleQueue() for _ in requests]
    for pending, slot in zip(requests, slots, strict=True):
        spawn(_answer_into, pipeline, pending, slot)
    answered = []
    for pending, slot in zip(requests, slots, strict=True):
        if isinstance(answer := slot.get(), Exception):
            raise answer
        answered.append((pending.request, answer))
    return answered


def _answer(pipeline: Pipeline, pending: PendingRequest) -> Answer:
    if isinstance(request := pending.request, UnreadableRequest):
        log(
            "tool.unreadable",
            "warning",
            tool=request.tool,
            call_id=request.call.id,
            cause=request.problem,
        )
        return replace(answers.invalid([request.problem]), guidance=SEND_AGAIN)
    try:
        return pipeline.answer(pending)
    except RequestError as error:
        return answers.finished(NO_SCRIPT, Outcome(RunStatus.FAILED, error=error.message), {})


def _answer_into(
    pipeline: Pipeline, pending: PendingRequest, slot: "queue.SimpleQueue[Answer | Exception]"
) -> None:
    try:
        slot.put(_answer(pipeline, pending))
    except Exception as error:
        slot.put(error)

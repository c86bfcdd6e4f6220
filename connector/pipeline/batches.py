"""Answers the tool calls of one request side by side, in their order."""

import queue
from collections.abc import Sequence

from connector.model import Answer, Outcome, RequestError, RunStatus, ToolRequest
from connector.pipeline.answering import Pipeline
from connector.pipeline.replies import NO_SCRIPT, Asking
from connector.runs.local import Spawn
from connector.speech import answers


def answer_all(
    pipeline: Pipeline, spawn: Spawn, askings: Sequence[Asking], *, batch: bool
) -> list[tuple[ToolRequest, Answer]]:
    """In a `batch`, a call that is refused outright gets an answer too, and spoils no other."""
    if not batch:
        return [(asking.request, pipeline.answer(asking)) for asking in askings]
    if len(askings) == 1:
        return [(askings[0].request, _answer(pipeline, askings[0]))]
    slots: list[queue.SimpleQueue[Answer | Exception]] = [queue.SimpleQueue() for _ in askings]
    for asking, slot in zip(askings, slots, strict=True):
        spawn(_answer_into, pipeline, asking, slot)
    answered = []
    for asking, slot in zip(askings, slots, strict=True):
        if isinstance(answer := slot.get(), Exception):
            raise answer
        answered.append((asking.request, answer))
    return answered


def _answer(pipeline: Pipeline, asking: Asking) -> Answer:
    try:
        return pipeline.answer(asking)
    except RequestError as error:
        return answers.finished(NO_SCRIPT, Outcome(RunStatus.FAILED, error=error.message), {})


def _answer_into(
    pipeline: Pipeline, asking: Asking, slot: "queue.SimpleQueue[Answer | Exception]"
) -> None:
    try:
        slot.put(_answer(pipeline, asking))
    except Exception as error:
        slot.put(error)

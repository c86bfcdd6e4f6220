"""Answers the tool calls of one request side by side, in their order."""

import queue
from collections.abc import Sequence

from connector.model import Answer, Outcome, RequestError, RunStatus, ToolRequest
from connector.service.host import Host
from connector.service.telling import NO_SCRIPT, Asking
from connector.speech import answers


def answer_all(
    host: Host, askings: Sequence[Asking], *, batch: bool
) -> list[tuple[ToolRequest, Answer]]:
    """In a `batch`, a call that is refused outright gets an answer too, and spoils no other."""
    if not batch:
        return [(asking.request, host.pipeline.answer(asking)) for asking in askings]
    if len(askings) == 1:
        return [(askings[0].request, _answer(host, askings[0]))]
    slots: list[queue.SimpleQueue[Answer | Exception]] = [queue.SimpleQueue() for _ in askings]
    for asking, slot in zip(askings, slots, strict=True):
        host.spawn(_answer_into, host, asking, slot)
    answered = []
    for asking, slot in zip(askings, slots, strict=True):
        if isinstance(answer := slot.get(), Exception):
            raise answer
        answered.append((asking.request, answer))
    return answered


def _answer(host: Host, asking: Asking) -> Answer:
    try:
        return host.pipeline.answer(asking)
    except RequestError as error:
        return answers.finished(NO_SCRIPT, Outcome(RunStatus.FAILED, error=error.message), {})


def _answer_into(host: Host, asking: Asking, slot: "queue.SimpleQueue[Answer | Exception]") -> None:
    try:
        slot.put(_answer(host, asking))
    except Exception as error:
        slot.put(error)

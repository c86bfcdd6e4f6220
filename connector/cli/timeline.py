"""Prints a tool call as the caller and the agent would meet it, with times."""

import time
from collections.abc import Iterable
from typing import Any

from connector.cli.runs import outcome_text
from connector.cli.terminal import show_field
from connector.model import Answer
from connector.pipeline.stream import StreamEvent
from connector.runs.record import Run

WIDTH = 18


class Timeline:
    def __init__(self) -> None:
        self._start = time.monotonic()

    def play(self, moments: Iterable[StreamEvent]) -> Answer:
        for moment in moments:
            if moment.answer:
                self._result(moment.answer, moment.data)
                return moment.answer
            self._cue(moment.event, moment.data)
        raise AssertionError("Every stream ends in a result.")

    def ending(self, run: Run) -> None:
        self.entry("ended", f"{run.status}\n{outcome_text(run)}".strip(), fg="green")

    def entry(self, label: str, text: str, **style: Any) -> None:
        show_field(f"{time.monotonic() - self._start:6.2f} s  {label}", text, WIDTH, **style)

    def _cue(self, event: str, data: dict[str, Any]) -> None:
        match event:
            case "say":
                self.entry("say", f'"{data["text"]}"  ({data["stage"]})', fg="cyan")
            case "sound_start":
                self.entry("sound", f"{data['sound']} starts", fg="magenta")
            case "sound_stop":
                self.entry("sound", "stops", fg="magenta")
            case _:
                self.entry("agent", "goes on talking while the tool runs", bold=True)

    def _result(self, answer: Answer, data: dict[str, Any]) -> None:
        self.entry("result", f"{answer.status}\n{data['result']}", fg="green")
        does = "speaks" if data["agent_speaks"] else "waits for the caller"
        self.entry("agent", f"{does}  (reaction: {answer.reaction})", bold=True)
        for warning in answer.warnings:
            self.entry("warning", warning, fg="yellow")

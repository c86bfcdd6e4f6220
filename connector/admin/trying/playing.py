"""Plays one turn of a tried call, and follows a slow run to its end."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from marshmallow import ValidationError

from connector.admin.trying.lines import as_played, not_used, silent_stages
from connector.expressions.clock import time_set_to
from connector.expressions.json_data import too_deep
from connector.host import Host
from connector.model import Answer, AnswerStatus, Fake, RequestError, ToolRequest, Trial
from connector.pipeline.replies import PendingRequest
from connector.pipeline.stream import StreamEvent, stream
from connector.platforms.base import Platform, exported_reaction
from connector.platforms.mcp import Mcp
from connector.platforms.replies import worded_lines
from connector.runs.record import Run
from connector.settings import Settings
from connector.speech.choice import Dropped, dropped_lines
from connector.speech.plan import Listener, Opening, agent_speaks
from connector.tools.arguments.dates import Calendar
from connector.tools.tool import Tool

FAKE_SECONDS = 0.6
LATE_BY_SECONDS = 3  # Long enough to ask the status tool once in vain.
RECORDING_SECONDS = 2  # A lookup is answered a moment before it is stored.
POLL_SECONDS = 0.1
STILL_GOING = (AnswerStatus.PENDING, AnswerStatus.ACCEPTED)
WENT_WRONG = (AnswerStatus.FAILED, AnswerStatus.PARTIAL, AnswerStatus.UNKNOWN)


@dataclass(frozen=True, slots=True)
class Turn:
    """One use of a tool. The platform of its request's call is "console" or "cli"."""

    tool: Tool
    request: ToolRequest
    platform: Platform
    listener: Listener
    at: datetime | None = None
    fake: Fake | None = None
    result: Any = None

    @property
    def deadline(self) -> float:
        return self.tool.deadline or self.platform.default_deadline


@dataclass(frozen=True, slots=True)
class Moment:
    """A cue of the event stream, a `dropped` line, the `result`, or a slow run that has `ended`."""

    event: str
    data: dict[str, Any]
    answer: Answer | None = None
    run: Run | None = None  # Once it has ended. It has the steps, and the cause of a failure.


def platform_named(host: Host, name: str | None) -> Platform:
    if not name or name == host.runtime.name:
        return host.runtime
    if name not in host.platforms:
        raise RequestError(422, "invalid", f"There is no platform {name[:40]!r}.")
    return host.platforms[name]


def read_time(text: str, settings: Settings) -> datetime | None:
    """In the workspace's zone. A time of day alone is today's."""
    if not text.strip():
        return None
    zone = ZoneInfo(settings.timezone)
    calendar, now = Calendar(zone, settings.region), datetime.now(UTC)
    for phrase in (f"today {text.strip()}", text.strip()):
        try:
            return datetime.fromisoformat(calendar.read_datetime(phrase, now))
        except ValidationError:
            continue
    mend = "Write a day and a time, such as `Saturday 9 pm` or `2027-03-09 14:00`."
    raise RequestError(422, "invalid", f"The time of the call cannot be read. {mend}")


def play(host: Host, turn: Turn) -> Iterator[Moment]:
    """Ends with the `result`. Raises `RequestError`."""
    if too_deep(turn.result):
        raise RequestError(422, "invalid", "The pretend result is nested too deeply.")
    for moment in _request(host, turn):
        yield moment
    # `confirmed` counts only once the host has asked, so the caller's yes is a second request.
    is_asked = moment.answer and moment.answer.status is AnswerStatus.NEEDS_CONFIRMATION
    if is_asked and turn.request.confirmed:
        yield from _request(host, turn)


def follow(host: Host, answer: Answer, seconds: float) -> Moment | None:
    """How a run ended that was still going when the agent was answered, if it does so in time."""
    if answer.status not in STILL_GOING or not (run := _ended(host, answer, seconds)):
        return None
    if run.push:
        run = _ended(host, answer, RECORDING_SECONDS, lambda run: bool(run.was_heard)) or run
    pushed = [told.text for told in run.told if told.way == "push"]
    return Moment("ended", {"pushed": pushed[0] if pushed else None}, run=run)


def _request(host: Host, turn: Turn) -> Iterator[Moment]:
    slow = turn.fake is Fake.SLOW
    seconds = turn.deadline + LATE_BY_SECONDS if slow else min(FAKE_SECONDS, turn.deadline / 4)
    trial = Trial(turn.at, turn.fake, turn.result, seconds if turn.fake else 0)
    request = replace(turn.request, trial=trial)
    pending = PendingRequest(request, turn.platform, time.monotonic(), allow_internal=True)
    played, unplayable = as_played(turn.tool, turn.platform)
    dropped: list[Dropped] = []

    def answer_at_the_set_time(answer: Callable[[], None]) -> None:
        dropped_lines.set(dropped)
        with time_set_to(turn.at):
            answer()

    def spawn(answer: Callable[[], None]) -> None:
        host.spawn(answer_at_the_set_time, answer)

    said: list[str] = []
    for event in stream(host.pipeline, spawn, played, pending, turn.listener):
        if (answer := event.answer) is None:
            said += [event.data["stage"]] if event.event == "say" else []
            yield Moment(event.event, event.data)
            continue
        dropped += silent_stages(played.script, turn.listener, answer, said)
        has_run = answer.status not in (AnswerStatus.INVALID, AnswerStatus.NEEDS_CONFIRMATION)
        for text in dict.fromkeys([*(unplayable if has_run else ()), *map(not_used, dropped)]):
            yield Moment("dropped", {"text": text})
        yield _result(host, turn, event, answer, spoke="before" in said)


def _result(host: Host, turn: Turn, event: StreamEvent, answer: Answer, *, spoke: bool) -> Moment:
    platform, data = turn.platform, dict(event.data)
    if platform is not host.runtime:
        data["result"] = answer.text
    if isinstance(platform, Mcp):  # Its reply echoes a client's message, and a try has none.
        data["result"] = "\n".join(worded_lines(answer))
    else:
        data["reply"] = platform.render([(turn.request, answer)]).body
    if platform.stays_silent(turn.tool):  # It goes by the exported reaction, whatever it is told.
        listener = replace(turn.listener, agent_spoke=turn.listener.agent_spoke or spoke)
        usual = replace(answer, reaction=exported_reaction(turn.tool))
        speaks = agent_speaks(usual, listener, Opening())
        data |= {"agent_speaks": speaks, "silenced": data["agent_speaks"] and not speaks}
    has_ended = answer.status in (AnswerStatus.SUCCEEDED, *WENT_WRONG)
    run = _ended(host, answer, RECORDING_SECONDS) if has_ended else None
    return Moment("result", data, answer, run)


def _ended(
    host: Host, answer: Answer, seconds: float, also: Callable[[Run], bool] = bool
) -> Run | None:
    give_up = time.monotonic() + seconds
    while answer.run_id and time.monotonic() < give_up:
        if (run := host.history.get(answer.run_id)) and run.is_finished and also(run):
            return run
        time.sleep(POLL_SECONDS)
    return None

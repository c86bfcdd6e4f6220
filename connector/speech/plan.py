"""What is played around a tool call, in order, for runtimes that play speech themselves."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field

from connector.expressions.language import Scope
from connector.model import Answer, AnswerStatus, Reaction, Stage
from connector.speech.choice import choose_line
from connector.speech.data import shorten
from connector.speech.script import Script

CLOSING_STAGES = {
    AnswerStatus.SUCCEEDED: Stage.SUCCESS,
    AnswerStatus.FAILED: Stage.FAILURE,
    AnswerStatus.PENDING: Stage.DELAYED,
}


@dataclass(frozen=True, slots=True)
class Listener:
    agent_spoke: bool = False  # The model's own words came with this tool call.
    speech_to_speech: bool = False


@dataclass(frozen=True, slots=True)
class Cue:
    event: str  # say, sound_start, sound_stop or continue.
    data: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Opening:
    cues: tuple[Cue, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def sound_playing(self) -> bool:
        return any(cue.event == "sound_start" for cue in self.cues)

    @property
    def spoke(self) -> bool:
        return any(cue.event == "say" for cue in self.cues)


def opening(
    script: Script,
    scope: Scope,
    listener: Listener,
    progress_message: str | None = None,
    *,
    rng: random.Random | None = None,
) -> Opening:
    if listener.speech_to_speech:
        return Opening((Cue("continue"),) if script.speak_during_execution else ())
    warnings: list[str] = []
    if listener.agent_spoke:
        line = None
    elif script.dynamic_progress:
        line = shorten(progress_message or "")
    else:
        line = choose_line(script, Stage.BEFORE, scope, warnings, rng)
    cues = [_say(Stage.BEFORE, line)] if line else []
    if script.sound and not script.background:
        cues.append(Cue("sound_start", {"sound": script.sound.value}))
    return Opening(tuple(cues), tuple(warnings))


def closing(script: Script, opening: Opening, answer: Answer, listener: Listener) -> list[Cue]:
    cues = [Cue("sound_stop")] if opening.sound_playing else []
    stage = CLOSING_STAGES.get(answer.status)
    if stage and answer.say and not (listener.speech_to_speech or script.background):
        cues.append(_say(stage, answer.say))
    return cues


def agent_speaks(answer: Answer, listener: Listener, opening: Opening) -> bool:
    """To the caller a `before` line is the agent speaking, so it counts for `speaks-once`."""
    if answer.reaction is Reaction.SPEAKS_ONCE:
        return not (listener.agent_spoke or opening.spoke)
    return answer.reaction is Reaction.SPEAKS


def fixed_prompt(script: Script) -> str | None:
    """The tool's prompt, if it is the same on every call and so can be exported."""
    if len(script.prompts) != 1:
        return None
    (prompt,) = script.prompts
    if prompt.condition or prompt.stage or not prompt.text.fixed:
        return None
    return shorten(prompt.text.render({})) or None


def _say(stage: Stage, text: str) -> Cue:
    return Cue("say", {"stage": stage.value, "text": text})

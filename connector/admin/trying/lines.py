"""Says which of a tool's lines and sounds a caller would not hear, and why."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from connector.model import Answer, Reaction, Stage
from connector.platforms.base import Platform
from connector.platforms.mcp import Mcp
from connector.platforms.runtime import Runtime
from connector.speech.choice import Dropped
from connector.speech.plan import CLOSING_STAGES, Listener
from connector.speech.script import Message, Script
from connector.tools.tool import Tool

STAGE_WORDS = {
    Stage.BEFORE: "before it runs",
    Stage.DELAYED: "for a delay",
    Stage.SUCCESS: "for a success",
    Stage.FAILURE: "for a failure",
}
NOT_FOR_SPEECH_MODELS = "a speech-to-speech model says no written lines."


def as_played(tool: Tool, platform: Platform) -> tuple[Tool, list[str]]:
    """The tool without what the platform is never given to play, and a sentence on each."""
    if isinstance(platform, Runtime):
        return tool, []

    def is_exported(script: Script) -> bool:
        """Whether the platform's set-up would differ with this script in place of the tool's."""
        other, own = replace(tool, script=script), platform.export([tool], token=None)
        return platform.export([other], token=None).sheets != own.sheets

    script, reasons = tool.script, []
    written = script.messages.get(Stage.BEFORE, ())
    for line in () if isinstance(platform, Mcp) or script.dynamic_progress else written:
        if not is_exported(_without(tool.script, line)):
            script = _without(script, line)
            why = f"{platform.title} says it before the host is asked, and cannot work it out."
            reasons.append(not_used(Dropped(f'the line "{line.text.source}"', why)))
    if script.sound and not (script.background or is_exported(replace(tool.script, sound=None))):
        script = replace(script, sound=None)
        reasons.append(not_used(Dropped("the sound", f"{platform.title} cannot play one.")))
    return replace(tool, script=script), reasons


def _without(script: Script, line: Message) -> Script:
    others = tuple(each for each in script.messages[Stage.BEFORE] if each is not line)
    return replace(script, messages={**script.messages, Stage.BEFORE: others})


def not_used(dropped: Dropped) -> str:
    return f"Left out {dropped.what}: {dropped.why}"


def silent_stages(
    script: Script, listener: Listener, answer: Answer, said: Sequence[str]
) -> Iterator[Dropped]:
    """For the stages whose lines were not even looked at. `said` has the stages that spoke."""
    stage = CLOSING_STAGES.get(answer.status)
    has_started = stage is not None or script.background
    reasons = {Stage.BEFORE: _why_no_opening(script, listener) if has_started else None}
    if stage:
        reasons[stage] = _why_no_closing(script, stage, listener, answer)
    for each, why in reasons.items():
        if why and each not in said and script.messages.get(each):
            yield Dropped(f"the lines {STAGE_WORDS[each]}", why)


def _why_no_opening(script: Script, listener: Listener) -> str | None:
    if listener.speech_to_speech:
        return NOT_FOR_SPEECH_MODELS
    if listener.agent_spoke:
        return "the agent had just spoken."
    return "the model writes its own." if script.dynamic_progress else None


def _why_no_closing(script: Script, stage: Stage, listener: Listener, answer: Answer) -> str | None:
    if listener.speech_to_speech:
        return NOT_FOR_SPEECH_MODELS
    if script.background:
        return "the conversation has moved on from a background tool."
    if stage is Stage.SUCCESS and answer.reaction is Reaction.LISTENS:
        return "the agent is set to wait for the caller."
    return None

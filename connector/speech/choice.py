"""Chooses among a tool's messages and prompts."""

import random
import re
from collections.abc import Iterable
from contextvars import ContextVar
from datetime import tzinfo
from typing import NamedTuple

from connector.expressions.language import ExpressionError, MissingVariable, Scope
from connector.expressions.times import spoken
from connector.model import Stage
from connector.speech.data import shorten
from connector.speech.script import Message, Script

# After a space, `09:00-10:00` is a span of time and no offset, so it is left as it is.
TIMESTAMP = re.compile(
    r"(?<![\w/-])\d{4}-\d\d-\d\d(?:T\d\d:\d\d| \d\d:\d\d(?!-))(?::\d\d(?:\.\d+)?)?+"
    r"(?:Z|[+-]\d\d:?\d\d)?(?![\w+-]| ?[AaPp]\.?[Mm]\b)"
)


class Dropped(NamedTuple):
    what: str
    why: str


# A try sets this, for its own thread or greenlet, to learn why a line was not used.
dropped_lines: ContextVar[list[Dropped] | None] = ContextVar("dropped_lines", default=None)


def note_dropped(message: Message, why: str, kind: str = "line") -> None:
    if (dropped := dropped_lines.get()) is not None:
        dropped.append(Dropped(f'the {kind} "{shorten(message.text.source, 100)}"', why))


def choose_line(
    script: Script, stage: Stage, scope: Scope, warnings: list[str], rng: random.Random | None
) -> str | None:
    """One of the stage's eligible messages, at random. Faults are added to `warnings`."""
    lines = _eligible(script.messages.get(stage, ()), f"{stage} message", scope, warnings)
    return _in_words((rng or random).choice(lines), script.zone) if lines else None


def choose_prompt(script: Script, stage: Stage, scope: Scope, warnings: list[str]) -> str | None:
    """Every eligible prompt, in order: instructions add up, where spoken lines compete."""
    prompts = [prompt for prompt in script.prompts if prompt.stage in (None, stage)]
    return shorten(" ".join(_eligible(prompts, "post-call prompt", scope, warnings))) or None


def _in_words(line: str, zone: tzinfo) -> str:
    """A line is said as it stands, and a timestamp would be read out sign by sign."""

    def said(found: re.Match[str]) -> str:
        try:
            return spoken(found[0], zone=zone)
        except (ValueError, OverflowError):
            return found[0]

    return TIMESTAMP.sub(said, line)


def _eligible(
    messages: Iterable[Message], kind: str, scope: Scope, warnings: list[str]
) -> list[str]:
    lines = []
    for message in messages:
        try:
            if message.condition is None or message.condition.holds(scope):
                lines.append(shorten(message.text.render(scope)))
            elif dropped_lines.get() is not None:
                note_dropped(message, f"`{message.condition.source}` was not true.", kind)
        except MissingVariable as missing:
            note_dropped(message, f"`{missing.name}` has no value.", kind)
        except ExpressionError as error:
            warnings.append(f'Skipped the {kind} "{shorten(message.text.source, 60)}": {error}')
    return [line for line in lines if line]

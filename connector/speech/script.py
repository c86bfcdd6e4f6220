"""What a tool is set up to say."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from itertools import chain

from connector.expressions.language import Expression
from connector.expressions.templates import Template
from connector.model import Kind, Reaction, Sound, Stage


@dataclass(frozen=True, slots=True)
class Message:
    """A progress message or a post-call prompt. A prompt with a `stage` is for that outcome."""

    text: Template
    condition: Expression | None = None
    stage: Stage | None = None

    @property
    def names(self) -> frozenset[str]:
        return self.text.names | (self.condition.names if self.condition else frozenset())


@dataclass(frozen=True, slots=True)
class Script:
    reaction: Reaction | None = None  # As the builder wrote it.
    messages: Mapping[Stage, tuple[Message, ...]] = field(default_factory=dict)
    prompts: tuple[Message, ...] = ()
    sound: Sound | None = None
    dynamic_progress: bool = False
    speak_during_execution: bool = True
    background: bool = False
    kind: Kind | None = None  # None for a run whose tool is gone.
    parameters: tuple[str, ...] = ()
    zone: tzinfo = UTC  # In which its lines say times.

    @property
    def default_reaction(self) -> Reaction:
        return self.reaction or (Reaction.LISTENS if self.background else Reaction.SPEAKS)

    @property
    def reads(self) -> frozenset[str]:
        """Every name that its messages, prompts and conditions use."""
        messages = chain(self.prompts, *self.messages.values())
        return frozenset(name for message in messages for name in message.names)

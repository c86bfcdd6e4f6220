"""The interface between the host and a voice platform. A platform translates; it decides nothing."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from connector.model import Answer, Choice, RequestError, ToolRequest
from connector.outbound.client import Client
from connector.settings import Settings


class Ability(Choice):
    OVERRIDE_REACTION = "override_reaction"  # A reply is known to change the exported reaction.
    PUSH = "push"
    DOCUMENTED_PUSH = "documented_push"  # The vendor documents it for an ordinary tool's call.
    DIAL = "dial"
    END_CALL = "end_call"
    REPORT_CALLS = "report_calls"
    FETCH_CALL = "fetch_call"
    LIST_AGENTS = "list_agents"


@dataclass(frozen=True, slots=True)
class Inbound:
    """An HTTP request, without the framework."""

    headers: Mapping[str, str]  # Looked up without regard to case.
    body: bytes
    fields: Mapping[str, Any] = field(default_factory=dict)  # The query, under any form fields.
    is_form: bool = False


@dataclass(frozen=True, slots=True)
class Reply:
    """The JSON body and headers of a 200."""

    body: Any
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class LiveCall:
    """What a platform needs in order to reach a call in progress."""

    id: str
    control_url: str | None = None


class PlatformError(Exception):
    """A request to a vendor did not succeed. The message holds no secret."""

    def __init__(
        self,
        message: str,
        *,
        maybe_done: bool = False,
        transient: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.maybe_done = maybe_done
        self.transient = transient
        self.retry_after = retry_after


class Platform(ABC):
    name: ClassVar[str]  # As in URLs and settings: "flowbot".
    title: ClassVar[str]  # "FlowbotAI"
    default_deadline: ClassVar[float] = 15
    abilities: ClassVar[frozenset[Ability]] = frozenset()

    def __init__(self, settings: Settings, client: Client) -> None:
        self.settings = settings
        self.account = settings.account(self.name)
        self.client = client

    def can(self, ability: Ability) -> bool:
        """Whether the platform has the ability, and this deployment the keys to use it."""
        return ability in self.abilities

    @abstractmethod
    def authenticate(self, inbound: Inbound) -> None:
        """Raise a 401 `RequestError` unless the request may call tools."""

    @abstractmethod
    def parse(self, inbound: Inbound, tool: str | None) -> list[ToolRequest]:
        """The tool calls in a request. `tool` is the name in the URL, where there is one."""

    @abstractmethod
    def render(self, answered: Sequence[tuple[ToolRequest, Answer]]) -> Reply:
        """The reply to the requests that `parse` found, in their order."""

    def push(self, call: LiveCall, text: str, *, respond: bool = True) -> None:
        """Give the model `text` during a live call, or raise `PlatformError`."""
        raise self.lacks("take a message during a call")

    def lacks(self, what: str) -> RequestError:
        return RequestError(422, "unsupported", f"{self.title} has no known way to {what}.")

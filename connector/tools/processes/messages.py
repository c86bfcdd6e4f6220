"""What a worker and its Python process say to each other: one line of JSON for each message."""

from collections.abc import Mapping
from typing import Any

import msgspec

from connector.model import Call, Outcome


class Perform(msgspec.Struct):
    """The only message to the child."""

    number: int
    tool: str
    arguments: Mapping[str, Any]
    call: Call
    secrets: Mapping[str, str]  # To mask the text of an exception.
    start_by: float  # On the monotonic clock, which a machine's processes share.
    workspace: str
    timezone: str
    region: str


class Ready(msgspec.Struct, tag=True):
    """The tools are loaded. It is repeated, to show that the interpreter is not stuck."""


class CannotStart(msgspec.Struct, tag=True):
    reason: str


class Started(msgspec.Struct, tag=True):
    """Sent before the function is called, so a run without it has surely done nothing."""

    number: int


class Ended(msgspec.Struct, tag=True):
    number: int
    outcome: Outcome | None  # None if it was too late to start.


Report = Ready | CannotStart | Started | Ended

decode_perform = msgspec.json.Decoder(Perform).decode
decode_report = msgspec.json.Decoder(Report).decode


def encode(message: Perform | Report) -> bytes:
    return msgspec.json.encode(message) + b"\n"

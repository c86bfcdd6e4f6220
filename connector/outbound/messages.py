"""What an outbound request is aimed at, and what comes of it."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from typing import Any, NamedTuple

from urllib3 import HTTPHeaderDict


class OutboundError(Exception):
    """A request got no usable reply. The message holds no path, query or secret.

    `sent` is false only when the request provably never arrived. `transient` is true when
    another attempt could end differently.
    """

    def __init__(self, message: str, *, sent: bool = False, transient: bool = False) -> None:
        super().__init__(message)
        self.sent = sent
        self.transient = transient


class Origin(NamedTuple):
    secure: bool
    host: str  # An IPv6 address has no brackets here.
    port: int

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host.rstrip(".")
        return host if self.port == (443 if self.secure else 80) else f"{host}:{self.port}"


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: bytes = field(default=b"", repr=False)

    def __post_init__(self) -> None:
        if type(self.headers) is not HTTPHeaderDict:
            object.__setattr__(self, "headers", HTTPHeaderDict(self.headers))

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        return self.body.decode("utf-8-sig", "replace")

    @property
    def data(self) -> Any:
        """Decoded JSON, else the text, or None when there is nothing."""
        text = self.text
        try:
            # Not msgspec, which would take a reply with half an emoji in it for text.
            return json.loads(text)
        except (ValueError, RecursionError):
            return text if text.strip() else None

    @property
    def retry_after(self) -> float | None:
        value = self.headers.get("Retry-After", "").strip()
        if value.replace(".", "", 1).isdecimal() and len(value) < 20:
            return float(value)
        try:
            moment = parsedate_tz(value)
            return max(0.0, mktime_tz(moment) - time.time()) if moment else None
        except (ValueError, OverflowError):
            return None

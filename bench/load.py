"""Sends checked load to a tool endpoint with wrk."""

import math
import secrets
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

SCRIPT = Path(__file__).with_name("load.lua")
TOKEN = secrets.token_hex(16)
DRAIN_SECONDS = 240
UNLIMITED = 10**8


@dataclass(frozen=True, slots=True)
class Load:
    """What to send, and what a right answer is: its `X-Connector-Status` and a Lua pattern."""

    tool: str
    connections: int
    requests_per_call: int = 4
    status: str = "succeeded"
    body_pattern: str = "Order (%d+) has shipped"


LOOKUP = Load("lookup", connections=64)
HTTP_LOOKUP = Load("http_lookup", connections=1000)
THREE_LOOKUPS = Load("three_lookups", connections=1)
ACTION = Load("action", connections=1)
# Overlapping actions on one call would be held for confirmation, so each has a call of its own.
MANY_ACTIONS = Load("action", connections=256, requests_per_call=1)
BACKGROUND = Load(
    "background",
    connections=16,
    requests_per_call=1,
    status="accepted",
    body_pattern="tool%-response",
)
# The same tool, while no worker runs.
QUEUED = replace(BACKGROUND, status="pending", body_pattern="has not begun")


@dataclass(frozen=True, slots=True)
class Sample:
    sent: int
    good: int
    seconds: float
    median_ms: float
    p99_ms: float
    slowest_ms: float
    first_fault: str

    @property
    def rate(self) -> float:
        return self.good / self.seconds if self.good else 0

    @property
    def faults(self) -> int:
        """Requests that got a wrong answer, or none."""
        return self.sent - self.good


def send(url: str, load: Load, seconds: float, most: int, spread: int) -> Sample:
    """Sends for `seconds`, or `most` requests, then waits for those still in flight.

    Calls take turns among `spread` workspaces, from the `client-0` in `url` on.
    """
    limit = f"{math.ceil(seconds) + DRAIN_SECONDS}s"
    options = ["--threads", 1, "--connections", load.connections, "--script", SCRIPT]
    options += ["--duration", limit, "--timeout", limit]
    options += ["--header", f"Authorization: Bearer {TOKEN}"]
    call_prefix = f"call-{secrets.token_hex(4)}"
    script = [seconds, most, load.requests_per_call, load.status, load.body_pattern, call_prefix]
    command = ["wrk", *options, url, "--", *script, spread]
    output = subprocess.check_output(list(map(str, command)), text=True, errors="replace")
    sent, good, *times, fault = output.partition("RESULT ")[2].split(" ", 6)
    elapsed, median, p99, slowest = map(float, times)
    return Sample(int(sent), int(good), elapsed, median, p99, slowest, fault.strip())

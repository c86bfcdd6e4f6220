"""Requests that are sent at set times, each on a new connection, as a platform would send them."""

import contextlib
import http.client
import json
import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from bench.load import TOKEN

PATIENCE = 120


@dataclass(frozen=True, slots=True)
class Exchange:
    asked: float  # By `time.monotonic()`.
    answered: float
    status: int | None  # None when no answer came.
    outcome: str | None
    text: str

    @property
    def milliseconds(self) -> float:
        return (self.answered - self.asked) * 1000

    @property
    def succeeded(self) -> bool:
        return (self.status, self.outcome) == (200, "succeeded")


def post(url: str, body: object, headers: Mapping[str, str]) -> Exchange:
    """With `http.client`, which takes less of the shared processor than `requests` would."""
    target, content = urlsplit(url), json.dumps(body).encode()
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json", **headers}
    asked = time.monotonic()
    with contextlib.closing(http.client.HTTPConnection(target.netloc, timeout=PATIENCE)) as wire:
        try:
            wire.request("POST", target.path, content, headers)
            reply = wire.getresponse()
            text = reply.read().decode()
        except (OSError, http.client.HTTPException) as error:
            return Exchange(asked, time.monotonic(), None, None, repr(error))
        outcome = reply.getheader("X-Connector-Status")
        return Exchange(asked, time.monotonic(), reply.status, outcome, text)


def sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - time.monotonic()))


def percentile(values: Iterable[float], percent: int) -> float:
    ordered = sorted(values)
    return ordered[math.ceil(len(ordered) * percent / 100) - 1]

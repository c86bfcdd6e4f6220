"""Keeps connections to a workspace's upstreams open while it has calls, in every process."""

import contextlib
import time
from collections.abc import Callable, Mapping

from connector.outbound.client import Client
from connector.redis import keys
from connector.redis.connection import RedisStore, RedisUnavailable
from connector.runs.local import Spawn

LOOK_EVERY = 0.5
ANNOUNCE_EVERY = 20
CALL_SECONDS = 180  # How long a workspace counts as being on a call after the last sign of one.


class CallSignal:
    """Tells all processes that this workspace has a call."""

    def __init__(self, store: RedisStore, spawn: Spawn) -> None:
        self._store = store
        self._spawn = spawn
        self._next = 0.0

    def __call__(self) -> None:
        if (now := time.monotonic()) >= self._next:
            self._next = now + ANNOUNCE_EVERY
            self._spawn(self._announce)

    def _announce(self) -> None:
        with contextlib.suppress(RedisUnavailable):
            self._store.script("on_call", {"ms": CALL_SECONDS * 1000})


def warm_connections(
    store: RedisStore, clients: Callable[[], Mapping[str, Client]], spawn: Spawn
) -> float:
    """One round. `clients` gives the client that each workspace's tools use."""
    in_use = {name: client for name, client in clients().items() if client.has_upstreams}
    if in_use:
        for workspace in store.command("ZRANGEBYSCORE", keys.ON_CALL, store.now(), "+inf"):
            if client := in_use.get(workspace):
                client.warm(spawn)
    return LOOK_EVERY

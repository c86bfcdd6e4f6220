"""Notes the tool and parameter names that agents send and that no longer exist. It never waits."""

import re
import time
from itertools import islice

from connector.expressions.scope import CALL_NAMES
from connector.model import ToolRequest
from connector.redis import keys
from connector.redis.connection import RedisStore, fields_of
from connector.runs.record import TRIED
from connector.tools.arguments.cleaning import WRAPPERS
from connector.tools.tool import Tool

MOST_KEPT = 50  # Anyone with the tool token can make names up.
KEPT_MS = 7 * 86_400_000
MOST_A_SECOND = 20
# A key with many digits may be a caller's value in the wrong place, and is not kept.
NAME = re.compile(r"(?!.*\d{3})[A-Za-z_][A-Za-z0-9_ -]{0,63}")
MEMBER = re.compile(r"[.\[]|__")  # As in a flattened `address.city`.


class StaleNames:
    def __init__(self, store: RedisStore) -> None:
        self._store = store
        self._key = store.key(keys.STALE_NAMES)
        self._second = self._noted = 0

    def check_arguments(self, tool: Tool, request: ToolRequest) -> None:
        """A spare value is harmless, and usual. One that comes in place of a parameter is not."""
        names, sent = tool.parameters.names, request.arguments
        if not sent.keys() - names:
            return
        heads = {key if key in names else MEMBER.split(key)[0] for key in islice(sent, 200)}
        if heads.issuperset(names) or request.call.platform in TRIED:
            return
        known = (*names, *WRAPPERS, *CALL_NAMES, *request.call.variables)
        for name in heads.difference(known, tool.handler.reads or ()):
            if NAME.fullmatch(name):
                self.note(f"{tool.name}:{name}")

    def note(self, name: str) -> None:
        """`name` is a tool's, or "tool:parameter"."""
        now = round(time.time() * 1000)
        if now // 1000 != self._second:
            self._second, self._noted = now // 1000, 0
        self._noted += 1
        if self._noted <= MOST_A_SECOND and self._store.healthy:
            self._store.send("ZADD", self._key, now, name)
            self._store.send("ZREMRANGEBYRANK", self._key, 0, -MOST_KEPT - 1)
            self._store.send("PEXPIRE", self._key, KEPT_MS)

    def seen(self) -> list[tuple[str, int]]:
        """Each name, with when it last came."""
        since = round(time.time() * 1000) - KEPT_MS
        found = self._store.command("ZRANGEBYSCORE", self._key, since, "+inf", "WITHSCORES")
        return [(name, int(float(score))) for name, score in fields_of(found).items()]

    def forget(self, name: str) -> None:
        self._store.command("ZREM", self._key, name)

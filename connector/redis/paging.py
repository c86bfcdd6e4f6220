"""Reads sorted sets of time-ordered ids a page at a time, newest first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from connector.redis.connection import RedisStore

Item = TypeVar("Item")


@dataclass(frozen=True)
class Page(Generic[Item]):
    items: list[Item]
    next_cursor: str | None


def newest(
    store: RedisStore, indexes: Sequence[str], cursor: str | None, limit: int, prefix: str = ""
) -> Page[str]:
    """The members of `indexes` that start with `prefix`, without it, from before `cursor`."""
    upper = f"({prefix}{cursor or '~'}"
    replies = store.commands(
        [("ZREVRANGEBYLEX", key, upper, f"[{prefix}", "LIMIT", 0, limit + 1) for key in indexes]
    )
    found = {member.removeprefix(prefix) for reply in replies for member in reply}
    members = sorted(found, reverse=True)
    return Page(members[:limit], members[limit - 1] if len(members) > limit else None)

"""How workspaces and definitions are named. Python tools' process needs this, and no SQL."""

import re
from typing import NamedTuple

NAME = re.compile(r"[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?")  # A workspace's.
TOOL = "tool"


class Key(NamedTuple):
    kind: str  # Such as `TOOL`.
    name: str

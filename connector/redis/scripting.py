"""Assembles each Lua script from the shared library, the key names and the settings."""

import hashlib
import re
from dataclasses import dataclass
from importlib.resources import files
from string import Template

from connector.redis import keys
from connector.settings import MAX_REQUESTS_PER_CALL, Settings

# Each part may call only the parts before it.
LIBRARY = (
    "base",
    "history",
    "events",
    "runs",
    "hearing",
    "calls",
    "call_ends",
    "call_binding",
    "finishing",
)

BLOCK_START = re.compile(r"\n\n(?=\S)")
FUNCTION = re.compile(
    r"(?:--.*\n)*(?:local )?function (\w+)"
)  # `on_timer.late` counts as `on_timer`.


@dataclass(frozen=True, slots=True)
class LuaScript:
    source: str
    sha: str


def load_scripts(settings: Settings) -> dict[str, LuaScript]:
    folder = files(__package__) / "scripts"
    library = "\n".join((folder / "lib" / f"{part}.lua").read_text("utf-8") for part in LIBRARY)
    blocks = BLOCK_START.split(library)
    values = {
        **keys.by_name(),
        "call_idle_ms": round(settings.call_idle_seconds * 1000),
        "unheard_ms": round(settings.unheard_seconds * 1000),
        "history_ms": round(settings.history_days * 86_400_000),
        "max_requests": MAX_REQUESTS_PER_CALL,
    }
    scripts = {}
    for file in folder.iterdir():
        if file.name.endswith(".lua"):
            body = f"return commit((function()\n{file.read_text('utf-8')}\nend)())"
            source = Template(_with_library(body, blocks)).substitute(values)
            sha = hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()
            scripts[file.name.removesuffix(".lua")] = LuaScript(source, sha)
    return scripts


def _with_library(body: str, blocks: list[str]) -> str:
    """Redis builds every function anew on each call, so those that are never used are left out."""
    kept = {index for index, block in enumerate(blocks) if not FUNCTION.match(block)}
    used = set(re.findall(r"\w+", body))
    while needed := {
        index
        for index, block in enumerate(blocks)
        if index not in kept and (found := FUNCTION.match(block)) and found[1] in used
    }:
        kept |= needed
        used.update(*(re.findall(r"\w+", blocks[index]) for index in needed))
    return "\n\n".join([*(blocks[index] for index in sorted(kept)), body])

"""Assembles each Lua script from the shared library, the key names and the settings."""

import hashlib
from dataclasses import dataclass
from importlib.resources import files
from string import Template

from connector.settings import MAX_REQUESTS_PER_CALL, Settings
from connector.store import keys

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


@dataclass(frozen=True, slots=True)
class Script:
    source: str
    sha: str


def load_scripts(settings: Settings) -> dict[str, Script]:
    folder = files(__package__) / "scripts"
    library = "\n".join((folder / "lib" / f"{part}.lua").read_text("utf-8") for part in LIBRARY)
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
            source = Template(f"{library}\n{body}").substitute(values)
            sha = hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()
            scripts[file.name.removesuffix(".lua")] = Script(source, sha)
    return scripts

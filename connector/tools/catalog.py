"""All the tools that a process knows: from files, built in, and saved in Redis."""

import threading
from collections.abc import Mapping
from typing import Any

import msgspec

from connector.logs import log
from connector.model import RequestError
from connector.privacy.masking import Masker
from connector.redis import keys
from connector.redis.connection import RedisStore, RedisUnavailable
from connector.settings import Settings
from connector.tools.definition.building import build_tool
from connector.tools.definition.errors import DefinitionError, Mistake
from connector.tools.maskers import Maskers
from connector.tools.tool import Origin, Tool


class Saved(msgspec.Struct):
    origin: Origin
    source: dict[str, Any]


class Catalog:
    def __init__(
        self, settings: Settings, store: RedisStore, from_files: Mapping[str, Tool]
    ) -> None:
        self._settings = settings
        self._store = store
        self._from_files = from_files
        self._internal: dict[str, Tool] = {}
        self._saved: dict[str, tuple[str, Tool]] = {}
        self._version: str | None = None
        self._refreshing = threading.Lock()
        self.broken: dict[str, str] = {}  # Saved tools that cannot be built here, and why.
        self._publish()

    def add_internal(self, tool: Tool) -> None:
        """A tool that the host runs for itself, and that no request can name."""
        self._internal[tool.name] = tool

    def all(self) -> list[Tool]:
        return sorted(self._tools.values(), key=lambda tool: tool.name)

    def get(self, name: str) -> Tool | None:
        """A name that is not known may have been saved a moment ago, so Redis is asked."""
        if name not in self._tools and self._store.healthy:
            try:
                self.refresh(timeout=0.5)
            except RedisUnavailable:
                return None
        return self._tools.get(name)

    def require(self, name: str) -> Tool:
        if tool := self.get(name):
            return tool
        if name in self.broken:
            raise RequestError(404, "unknown_tool", f"The saved tool {name} has a mistake.")
        raise RequestError(404, "unknown_tool", f"There is no tool named {name[:80]!r}.")

    def for_run(self, name: str) -> Tool | None:
        return self._internal.get(name) or self.get(name)

    def known(self, name: str) -> Tool | None:
        """Without asking Redis."""
        return self._tools.get(name)

    def shares_call_state(self, tool: Tool) -> bool:
        """Whether it reads what other tools left on the call, or leaves something for them."""
        return tool.name in self._sharing

    def is_prerequisite(self, name: str) -> bool:
        return name in self._prerequisites

    def masker(self, tool: Tool | None) -> Masker:
        return self._maskers.for_tool(tool)

    def save(self, name: str, source: Mapping[str, Any], origin: Origin) -> Tool:
        """Store a definition for every process, or raise `DefinitionError`."""
        self._require_changeable(name)
        tool = build_tool(name, source, origin=origin, settings=self._settings)
        self._check_prerequisites(tool)
        saved = msgspec.json.encode(Saved(origin, dict(tool.source))).decode()
        self._store.script("save_tool", {"name": name, "definition": saved})
        self.refresh()
        return tool

    def delete(self, name: str) -> None:
        self._require_changeable(name)
        if name not in self.broken:
            self.require(name)
        if needing := [tool.name for tool in self.all() if name in tool.prerequisites]:
            raise RequestError(
                409,
                "in_use",
                f"{name} is a prerequisite of {', '.join(needing)}. Change that first.",
            )
        self._store.script("save_tool", {"name": name})
        self.refresh()

    def refresh(self, timeout: float = 5) -> None:
        if self._store.command("GET", keys.TOOLS_VERSION, timeout=timeout) == self._version:
            return
        with self._refreshing:
            version, flat = self._store.commands(
                [("GET", keys.TOOLS_VERSION), ("HGETALL", keys.TOOLS)]
            )
            if version != self._version:
                self._rebuild(dict(zip(flat[::2], flat[1::2], strict=True)))
                self._version = version

    def _rebuild(self, stored: Mapping[str, str]) -> None:
        built, broken = {}, {}
        for name, raw in stored.items():
            if name in self._saved and self._saved[name][0] == raw:
                built[name] = self._saved[name]
                continue
            saved = msgspec.json.decode(raw, type=Saved)
            try:
                tool = build_tool(name, saved.source, origin=saved.origin, settings=self._settings)
                built[name] = (raw, tool)
            except DefinitionError as error:
                broken[name] = str(error)
                log("tool.broken", "error", tool=name, error=str(error))
        self._saved, self.broken = built, broken
        self._publish()

    def _publish(self) -> None:
        tools = {name: tool for name, (_, tool) in self._saved.items()} | dict(self._from_files)
        self._prerequisites = {name for tool in tools.values() for name in tool.prerequisites}
        remembered = {name for tool in tools.values() for name in tool.remember}
        self._sharing = self._prerequisites | {
            tool.name for tool in tools.values() if tool.remember or _reads_any(tool, remembered)
        }
        self._maskers = Maskers(tools.values(), self._settings.tool_secrets)
        self._tools = tools

    def _require_changeable(self, name: str) -> None:
        self.refresh()
        if tool := self._from_files.get(name):
            why = (
                "comes from a file. Change it there"
                if tool.origin is Origin.FILE
                else "is built in"
            )
            raise RequestError(409, "read_only", f"The tool {name} {why}.")

    def _check_prerequisites(self, tool: Tool) -> None:
        needed, visited = list(tool.prerequisites), set()
        while needed:
            name = needed.pop()
            if name == tool.name or (name in tool.prerequisites and name not in self._tools):
                problem = (
                    "These lead back to the tool itself, so it could never run. Remove one."
                    if name == tool.name
                    else f"There is no tool named {name}. Create it first."
                )
                raise DefinitionError([Mistake(("prerequisites",), problem, tool.name)])
            if name not in visited and name in self._tools:
                visited.add(name)
                needed += self._tools[name].prerequisites


def _reads_any(tool: Tool, variables: set[str]) -> bool:
    if tool.handler.reads is None:
        return bool(variables)
    return not variables.isdisjoint(tool.handler.reads | tool.script.reads)

"""All the tools that a process knows: from files, built in, and saved in SQL."""

import time
from collections.abc import Callable, Container, Mapping
from typing import Any

from connector.database.connection import DatabaseUnavailable
from connector.logs import log
from connector.model import RequestError
from connector.privacy.masking import Masker
from connector.settings import Settings
from connector.tools.definition.building import build_tool
from connector.tools.definition.errors import DefinitionError, Mistake
from connector.tools.maskers import Maskers, own_secrets
from connector.tools.tool import Origin, Tool
from connector.workspaces.configuration import Configuration
from connector.workspaces.definitions import TOOL, Key, Saved, SavedDefinitions


class Catalog:
    def __init__(
        self,
        settings: Settings,
        configuration: Configuration,
        saved: SavedDefinitions,
        from_files: Mapping[str, Tool],
        build_status_tool: Callable[[Settings, Container[str]], Tool],
    ) -> None:
        self._settings = settings
        self._configuration = configuration
        self.saved = saved
        self._from_files = from_files
        self._build_status_tool = build_status_tool
        self._internal: dict[str, Tool] = {}
        self._saved: dict[str, tuple[Saved, Tool]] = {}
        self.broken: dict[str, str] = {}  # Saved tools that cannot be built here, and why.
        self._publish()
        configuration.on_change(self._reload)

    def add_internal(self, tool: Tool) -> None:
        """A tool that the host runs for itself, and that no request can name."""
        self._internal[tool.name] = tool

    def all(self) -> list[Tool]:
        return sorted(self._tools.values(), key=lambda tool: tool.name)

    def get(self, name: str) -> Tool | None:
        """A name that is not known may have been saved a moment ago, so SQL is asked."""
        if name not in self._tools:
            try:
                self.refresh(timeout=0.5)
            except DatabaseUnavailable:
                return None
        return self._tools.get(name)

    def require(self, name: str) -> Tool:
        if tool := self.get(name):
            return tool
        if name in self.broken:
            raise RequestError(404, "unknown_tool", f"The saved tool {name} has a mistake.")
        raise RequestError(404, "unknown_tool", f"There is no tool named {name[:80]!r}.")

    def for_run(self, name: str) -> Tool | None:
        return self._internal.get(name) or self.known(name)

    def known(self, name: str) -> Tool | None:
        """Without asking SQL."""
        return self._tools.get(name)

    def shares_call_state(self, tool: Tool) -> bool:
        """Whether it reads what other tools left on the call, or leaves something for them."""
        return tool.name in self._sharing

    def is_prerequisite(self, name: str) -> bool:
        return name in self._prerequisites

    def masker(self, tool: Tool | None) -> Masker:
        return self._maskers.for_tool(tool)

    def save(self, name: str, source: Mapping[str, Any], origin: Origin, author: str) -> Tool:
        """Store a definition for every process, or raise `DefinitionError`."""
        self._require_changeable(name)
        tool = build_tool(name, source, origin=origin, settings=self._settings)
        self._check_prerequisites(tool)
        self.saved.save({Key(TOOL, name): Saved(origin, dict(tool.source))}, author)
        return tool

    def delete(self, name: str, author: str) -> None:
        self._require_changeable(name)
        if name not in self.broken and self.require(name).origin is Origin.BUILT_IN:
            raise RequestError(409, "read_only", f"The tool {name} is built in.")
        if needing := [tool.name for tool in self.all() if name in tool.prerequisites]:
            raise RequestError(
                409,
                "in_use",
                f"{name} is a prerequisite of {', '.join(needing)}. Change that first.",
            )
        self.saved.save({Key(TOOL, name): None}, author)

    def refresh(self, timeout: float = 5) -> None:
        self._configuration.refresh(timeout)

    def _reload(self) -> None:
        built, broken = {}, {}
        for (kind, name), saved in self.saved.all().items():
            if kind != TOOL:
                continue
            if name in self._saved and self._saved[name][0] == saved:
                built[name] = self._saved[name]
                continue
            try:
                tool = build_tool(
                    name, saved.source, origin=Origin(saved.origin), settings=self._settings
                )
                built[name] = (saved, tool)
                time.sleep(0)  # Under gevent, callers are answered between one tool and the next.
            except DefinitionError as error:
                broken[name] = str(error)
                log(
                    "tool.broken",
                    "error",
                    workspace=self._settings.workspace,
                    tool=name,
                    error=str(error),
                )
        self._saved, self.broken = built, broken
        self._publish()

    def _publish(self) -> None:
        tools = {name: tool for name, (_, tool) in self._saved.items()} | dict(self._from_files)
        self.status_tool = self._build_status_tool(self._settings, tools)
        tools[self.status_tool.name] = self.status_tool
        self._prerequisites = {name for tool in tools.values() for name in tool.prerequisites}
        remembered = {name for tool in tools.values() for name in tool.remember}
        self._sharing = self._prerequisites | {
            tool.name for tool in tools.values() if tool.remember or _reads_any(tool, remembered)
        }
        self._maskers = Maskers(
            tools.values(), self._settings.tool_secrets, own_secrets(self._settings)
        )
        self._tools = tools

    def _require_changeable(self, name: str) -> None:
        self.refresh()
        if name in self._from_files:
            message = f"The tool {name} comes from a file. Change it there."
            raise RequestError(409, "read_only", message)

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

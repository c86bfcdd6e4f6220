"""A run is performed with the definition that it was accepted under, whatever is deployed since."""

import contextlib
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

import msgspec

from connector.database.connection import DatabaseUnavailable
from connector.privacy.encryption import Cipher
from connector.redis import keys
from connector.redis.connection import RedisStore
from connector.runs.record import Run
from connector.settings import Settings
from connector.tools.catalog import Catalog
from connector.tools.definition.building import STYLES
from connector.tools.definition.errors import DefinitionError
from connector.tools.tool import Origin, Tool
from connector.workspaces.definitions import TOOL, Key

MOST_REBUILT = 16
REFRESH_SECONDS = 0.5


class CannotRun(Exception):
    """The run's definition cannot be had. The message is for the builder."""


class Snapshot(NamedTuple):
    tool: Tool
    revision: str
    encrypted: str | None  # None for a Python tool, whose code cannot be kept.


class AcceptedDefinitions:
    def __init__(
        self, settings: Settings, store: RedisStore, cipher: Cipher, catalog: Catalog
    ) -> None:
        self._settings = settings
        self._store = store
        self._cipher = cipher
        self._catalog = catalog
        self._snapshots: dict[str, Snapshot] = {}
        self._rebuilt = lru_cache(MOST_REBUILT)(self._rebuild)

    def snapshot(self, tool: Tool) -> Snapshot:
        known = self._snapshots.get(tool.name)
        if known is None or known.tool is not tool:
            source = {**tool.source, "timezone": str(tool.timezone), "region": tool.region}
            kept = (tool.name, tool.origin, source)
            revision = blake2b(msgspec.json.encode(kept), digest_size=12).hexdigest()
            encrypted = self._cipher.encrypt(kept) if tool.handler.style in STYLES else None
            known = self._snapshots[tool.name] = Snapshot(tool, revision, encrypted)
        return known

    def tool_for(self, run: Run) -> Tool:
        today = self._catalog.for_run(run.tool)
        if today and (
            today.origin is Origin.BUILT_IN or self.snapshot(today).revision == run.revision
        ):
            return today
        stored = self._store.command("GET", self._store.key(keys.DEFINITION, run.revision or ""))
        if stored:
            return self._rebuilt(stored)
        today = today or self._catalog.get(run.tool)
        if today is None:
            raise CannotRun(f"The worker has no tool named {run.tool}.")
        if mismatch := mismatch_of(today, run):
            raise CannotRun(f"The tool was changed after this run was accepted: {mismatch}")
        return today

    def _rebuild(self, stored: str) -> Tool:
        name, origin, source = self._cipher.decrypt(stored, tuple[str, Origin, dict[str, Any]])
        with contextlib.suppress(DatabaseUnavailable):
            self._catalog.refresh(REFRESH_SECONDS)  # What it names may be as new as it is.
        try:
            tool: Tool = self._catalog.library.build(Key(TOOL, name), source, origin)
        except DefinitionError as error:
            raise CannotRun(f"The definition that it was accepted under fails: {error}") from None
        return tool


def mismatch_of(tool: Tool, run: Run) -> str | None:
    """Why a run's arguments no longer fit a tool, if one would be lost or is now needed."""
    given = run.request.arguments
    if lost := [name for name in given if name not in tool.parameters.names]:
        return f"it no longer has the parameter {', '.join(lost)}."
    if needed := [name for name in tool.parameters.json_schema["required"] if name not in given]:
        return f"it now needs {', '.join(needed)}."
    return None

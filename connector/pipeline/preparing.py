"""Turns a request into a run that could start: cleaned, masked and fingerprinted."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from connector.model import Kind, RunStatus, ToolRequest, new_id
from connector.privacy.masking import Masker
from connector.redis.connection import RedisStore, RedisUnavailable
from connector.redis.memory import MemoryBudget
from connector.runs.history import History
from connector.runs.identity import Fingerprints, call_context
from connector.runs.lifecycle import Admission
from connector.runs.record import Input, Request, Run, to_json
from connector.tools.catalog import Catalog
from connector.tools.tool import Cleaned, Tool

FROM_THE_REQUEST = frozenset({"caller", "call_id"})
MEMORY_TIMEOUT = 0.5


@dataclass(slots=True)
class Prepared:
    id: str
    created: int
    tool: Tool
    request: ToolRequest
    cleaned: Cleaned
    masker: Masker
    shown: Request
    context: dict[str, str] | None

    def run(self, status: RunStatus, **fields: Any) -> Run:
        tool = self.tool
        return Run(
            self.id, tool.name, tool.kind, status, self.created, to_json(self.shown), **fields
        )


def speech_scope(request: Request, remembered: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """What messages and prompts can see. All of it is masked."""
    scope = dict(request.variables)
    if remembered:
        scope.update(remembered)
    if request.caller:
        scope["caller"] = request.caller
    if request.call_id:
        scope["call_id"] = request.call_id
    scope.update(request.arguments)
    return scope


def prepare(
    tool: Tool, request: ToolRequest, masker: Masker, remembered: Mapping[str, Any]
) -> Prepared:
    call, now = request.call, time.time()
    scope = {**call.variables, **remembered, "call_id": call.id}
    scope["caller"] = call.caller or scope.get("caller")
    cleaned = tool.parameters.clean(request.arguments, scope, datetime.fromtimestamp(now, UTC))
    # What was refused is kept as it came, so that the builder can see what the model sent.
    real = [dict(request.arguments) if cleaned.problems else cleaned.values, dict(call.variables)]
    masker = masker.knowing([real, remembered])
    arguments, variables = shown = masker.mask(real)
    stored = Request(
        arguments, call.platform, call.id, call.caller, variables, cleaned.warnings, shown != real
    )
    return Prepared(
        new_id("run"),
        round(now * 1000),
        tool,
        request,
        cleaned,
        masker,
        stored,
        call_context(request),
    )


class Preparer:
    def __init__(
        self,
        catalog: Catalog,
        history: History,
        store: RedisStore,
        budget: MemoryBudget,
        secret_key: str,
    ) -> None:
        self._catalog = catalog
        self._history = history
        self._store = store
        self._budget = budget
        self._fingerprints = Fingerprints(secret_key)

    def prepare(self, tool: Tool, request: ToolRequest) -> Prepared:
        return prepare(tool, request, self._catalog.masker(tool), self._remembered(tool, request))

    def admission(
        self, prepared: Prepared, run_fields: Mapping[str, Any], **rules: Any
    ) -> Admission:
        """`run_fields` and `rules` add to those of the tool: see `Run` and `Admission`."""
        tool, request, context = prepared.tool, prepared.request, prepared.context
        fields = {
            "input_json": to_json(Input(prepared.cleaned.values, request.call.variables)),
            "ledger": context and context["ledger"],
            "fingerprints": self._fingerprints.of(tool, request, prepared.cleaned.values),
            "queue": "background" if tool.background else "live",
            "timeout_ms": round(tool.timeout * 1000),
            "safe": tool.kind is Kind.LOOKUP or tool.idempotent,
            "unlocks": self._catalog.is_prerequisite(tool.name),
            "optional_answer": tool.background,
            **run_fields,
        }
        key = request.idempotency_key
        return Admission(
            prepared.run(RunStatus.QUEUED, **fields),
            tool.rerun,
            tool.prerequisites,
            idempotency_key=key and self._fingerprints.digest("key", tool.name, key),
            confirm=tool.confirm,
            confirmed=request.confirmed,
            full=self._budget.full,
            **rules,
        )

    def _remembered(self, tool: Tool, request: ToolRequest) -> Mapping[str, Any]:
        """Only a default such as "{customer_id}" needs them before the run is admitted."""
        if tool.parameters.reads <= FROM_THE_REQUEST or not self._store.healthy:
            return {}
        context = call_context(request)
        try:
            found = self._history.remembered(context["ledger"], MEMORY_TIMEOUT) if context else {}
        except RedisUnavailable:
            return {}
        return found if tool.may_read_secrets else dict(self._catalog.masker(tool).mask(found))

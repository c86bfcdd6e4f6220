"""Prepares a request with what its call remembers, and states the rules that it must pass."""

from collections.abc import Mapping
from typing import Any

from connector.model import Kind, RunStatus, ToolRequest
from connector.pipeline.preparing import Prepared, prepare
from connector.redis.connection import RedisStore, RedisUnavailable
from connector.redis.memory import MemoryBudget
from connector.runs.history import History
from connector.runs.identity import Fingerprints, call_context
from connector.runs.lifecycle import Admission
from connector.runs.record import Input, to_json
from connector.tools.catalog import Catalog
from connector.tools.tool import Tool

FROM_THE_REQUEST = frozenset({"caller", "call_id"})
MEMORY_TIMEOUT = 0.5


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

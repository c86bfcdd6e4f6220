"""The names that a template or a condition can read."""

from collections.abc import Mapping
from typing import Any

CALL_NAMES = frozenset({"caller", "call_id"})
OUTCOME_NAMES = frozenset({"result", "status", "http_status"})  # Known only after the run.


def build_scope(
    variables: Mapping[str, Any],
    caller: str | None,
    call_id: str | None,
    *,
    remembered: Mapping[str, Any] | None = None,
    arguments: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Each source hides a name in those before it: variables, memory, the call, the arguments."""
    scope = {**variables, **(remembered or {})}
    if caller:
        scope["caller"] = caller
    if call_id:
        scope["call_id"] = call_id
    scope.update(arguments or {})
    return scope


def with_outcome(
    scope: Mapping[str, Any], parameters: tuple[str, ...], **outcome: Any
) -> dict[str, Any]:
    """Adds what the run gave. A parameter keeps its name, even when it was not given."""
    return {**scope, **{name: value for name, value in outcome.items() if name not in parameters}}

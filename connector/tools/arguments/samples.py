"""Plausible values for a tool's parameters, from which a Zap's editor learns its fields."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from connector.privacy.names import is_sensitive

SAMPLE_RUN = "run_sample"  # A real id has only hexadecimal digits after its prefix.
SAMPLE_CALLER = "+12025550142"  # From the range that is kept for fiction.
FIXED = {"boolean": True, "phone": SAMPLE_CALLER, "email": "caller@example.com", "time": "14:30"}


def sample_arguments(specs: Mapping[str, Any]) -> dict[str, Any]:
    """Optional ones too, or the editor could not map them."""
    return {name: _sample(name, spec) for name, spec in specs.items()}


def _sample(name: str, spec: Mapping[str, Any]) -> Any:
    kind = spec.get("type", "string")
    if spec.get("sensitive", is_sensitive(name)):
        spec = {key: spec[key] for key in ("items", "properties") if key in spec}
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).date()
    if spec.get("choices"):
        return spec["choices"][0]
    if kind in ("integer", "number"):
        return spec.get("min", spec.get("max", 2))
    if kind == "list":
        return [_sample(name, spec.get("items", {}))]
    if kind == "object":
        return sample_arguments(spec.get("properties", {}))
    by_kind = FIXED | {"date": f"{tomorrow}", "datetime": f"{tomorrow}T14:30:00+00:00"}
    return by_kind.get(kind, f"Sample {name.replace('_', ' ')}")

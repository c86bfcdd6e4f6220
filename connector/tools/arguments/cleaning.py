"""Cleans one request's arguments with a tool's compiled parameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from marshmallow import Schema

from connector.privacy.masking import Masker
from connector.tools.arguments.budget import TooSlowError
from connector.tools.arguments.fields import Reading, Record
from connector.tools.arguments.forms import decoded
from connector.tools.definition.errors import KeyPath, flattened
from connector.tools.tool import Cleaned

WRAPPERS = ("arguments", "args", "parameters")


@dataclass(frozen=True, slots=True)
class CompiledParameters:
    record: Record
    names: tuple[str, ...]
    sensitive: frozenset[str]
    reads: frozenset[str]
    json_schema: dict[str, Any]
    own_schema: Schema | None = None  # A Python tool's, whose validators have the last word.

    def clean(self, raw: Mapping[str, Any], scope: Mapping[str, Any], now: datetime) -> Cleaned:
        if len(raw) == 1:
            [(key, value)] = raw.items()
            if key in WRAPPERS and key not in self.names and isinstance(decoded(value), dict):
                raw = decoded(value)
        reading = Reading(scope, now)
        try:
            values, problems = self.record.read_members(raw, reading)
        except TooSlowError:
            return Cleaned(
                {}, ("There are too many items to check. Send fewer.",), reading.warnings
            )
        if problems:
            sentences = (f"{_label(path)} {message}" for path, message in flattened(problems))
            return Cleaned(values, tuple(sentences), reading.warnings)
        if self.own_schema is not None:
            return self._validated(self.own_schema, values, reading)
        return Cleaned(values, (), reading.warnings)

    def _validated(self, schema: Schema, values: dict[str, Any], reading: Reading) -> Cleaned:
        try:
            errors = schema.validate(values)
        except Exception as error:
            warning = f"A validator of {type(schema).__name__} raised {type(error).__name__}."
            return Cleaned(values, ("The details could not be checked.",), (warning,))
        masker = Masker(self.sensitive).knowing(values)
        problems = (
            f"{_label(path) or 'The request'} is not accepted: {masker.refusal(message)}"
            for path, message in flattened(errors)
        )
        return Cleaned(values, tuple(problems), reading.warnings)


def _label(path: KeyPath) -> str:
    steps = (f" item {step}" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")

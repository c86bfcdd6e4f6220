"""Compiles a tool's parameters to a marshmallow schema, which also yields their JSON Schema."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from marshmallow import Schema, ValidationError, validate

from connector.privacy.masking import Masker
from connector.tools.arguments import scalars
from connector.tools.arguments.dates import Calendar
from connector.tools.arguments.fields import (
    Argument,
    DateTime,
    Items,
    Reading,
    Record,
    Scalar,
    TextChoice,
    read_any_object,
)
from connector.tools.arguments.forms import decoded, is_blank
from connector.tools.arguments.patterns import Pattern
from connector.tools.definition.errors import KeyPath, flattened
from connector.tools.definition.findings import Findings
from connector.tools.tool import Cleaned

READERS: dict[str, Callable[[Any], Any]] = {
    "string": scalars.read_text,
    "integer": scalars.read_integer,
    "number": scalars.read_number,
    "boolean": scalars.read_boolean,
    "email": scalars.read_email,
    "object": read_any_object,
}
JSON_TYPES = {name: name for name in ("integer", "number", "boolean", "object")} | {"list": "array"}
# Hints, not formats: `date-time` makes a model send UTC for a time that the caller meant locally.
HINTS = {
    "phone": "A phone number with its area code.",
    "email": "An email address.",
    "date": 'A date as YYYY-MM-DD, or as the caller said it, such as "next Tuesday".',
    "time": "A time of day as HH:MM, on the 24-hour clock.",
    "datetime": 'A local date and time as YYYY-MM-DDTHH:MM, or as said, such as "Friday 3pm".',
}
MOMENTS = ("date", "time", "datetime")
WRAPPERS = ("arguments", "args", "parameters")


@dataclass(frozen=True, slots=True)
class CompiledParameters:
    record: Record
    names: tuple[str, ...]
    sensitive: frozenset[str]
    reads: frozenset[str]
    json_schema: dict[str, Any]
    has_dates: bool
    own_schema: Schema | None = None  # A Python tool's, whose validators have the last word.

    def clean(self, raw: Mapping[str, Any], scope: Mapping[str, Any], now: datetime) -> Cleaned:
        if len(raw) == 1:
            [(key, value)] = raw.items()
            if key in WRAPPERS and key not in self.names and isinstance(decoded(value), dict):
                raw = decoded(value)
        reading = Reading(scope, now)
        values, problems = self.record.read_members(raw, reading)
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
            f"{_label(path) or 'The request'} is not accepted: {masker.text(message)}"
            for path, message in flattened(errors)
        )
        return Cleaned(values, tuple(problems), reading.warnings)


def _label(path: KeyPath) -> str:
    steps = (f" item {step}" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")


@dataclass
class ParameterCompiler:
    zone: ZoneInfo
    region: str
    findings: Findings
    sensitive: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)
    has_dates: bool = False

    def compile(self, specs: Mapping[str, Any], own_schema: Schema | None) -> CompiledParameters:
        record = self._record(specs, ("parameters",))
        return CompiledParameters(
            record=record,
            names=tuple(specs),
            sensitive=frozenset(self.sensitive),
            reads=frozenset(self.reads),
            json_schema=record.json_schema,
            has_dates=self.has_dates,
            own_schema=own_schema,
        )

    def _record(self, specs: Mapping[str, Any], path: KeyPath) -> Record:
        members = {name: self._argument(name, spec, (*path, name)) for name, spec in specs.items()}
        for name, member in members.items():
            member.data_key = name  # Not the attribute's name, which could not be `Meta`.
        record = Record(
            Schema.from_dict({f"field_{name}": each for name, each in members.items()})()
        )
        record.json_schema = {
            "type": "object",
            "properties": {name: member.json_schema for name, member in members.items()},
            "required": [
                n for n, each in members.items() if each.required and each.fallback is None
            ],
        }
        return record

    def _argument(self, name: str, spec: Mapping[str, Any], path: KeyPath) -> Argument:
        kind = spec.get("type", "string")
        argument = self._typed(name, kind, spec, path)
        argument.metadata = {"label": name}
        argument.description = " ".join(spec.get("description", "").split())
        if spec.get("sensitive"):
            self.sensitive.add(name)
        if text := f"{argument.description} {HINTS.get(kind, '')}".strip():
            argument.json_schema["description"] = text
        if "choices" in spec:
            argument = self._with_choices(argument, kind, spec, path)
        if "min" in spec or "max" in spec:
            self._limit(argument, kind, spec, path)
        if "pattern" in spec:
            pattern = Pattern(spec["pattern"])
            argument.validators.append(pattern)
            argument.json_schema["pattern"] = pattern.source
        if not is_blank(spec.get("default")):
            self._set_default(argument, kind, spec, (*path, "default"))
        # A default that needs a call variable may come to nothing, and then the caller is asked.
        argument.required = spec.get("required", "default" not in spec or bool(spec["default"]))
        return argument

    def _typed(self, name: str, kind: str, spec: Mapping[str, Any], path: KeyPath) -> Argument:
        if spec.get("properties"):
            return self._record(spec["properties"], (*path, "properties"))
        argument: Argument
        described: dict[str, Any] = {"type": JSON_TYPES.get(kind, "string")}
        if kind == "list":
            item = self._argument(name, spec.get("items", {}), (*path, "items"))
            item.required = False  # A blank item is dropped.
            argument = Items(item)
            described["items"] = item.json_schema
        elif kind in MOMENTS:
            self.has_dates = True
            calendar = Calendar(self.zone, self.region, spec.get("future", False))
            argument = DateTime(getattr(calendar, f"read_{kind}"))
        elif kind == "phone":
            argument = Scalar(partial(scalars.read_phone, region=self.region))
        else:
            argument = Scalar(READERS[kind])
        argument.json_schema = described
        return argument

    def _with_choices(
        self, argument: Argument, kind: str, spec: Mapping[str, Any], path: KeyPath
    ) -> Argument:
        read = [
            self._constant(argument, choice, (*path, "choices", index))
            for index, choice in enumerate(spec["choices"])
        ]
        choices = list(dict.fromkeys(choice for choice in read if choice is not None))
        refusal = f"must be one of: {', '.join(map(str, choices))}. Ask the caller which."
        if spec.get("sensitive"):
            refusal = "is not an accepted value. Ask the caller again."
        else:
            argument.json_schema["enum"] = choices
        if kind != "string":
            escaped = refusal.replace("{", "{{").replace("}", "}}")
            argument.validators.append(validate.OneOf(choices, error=escaped))
            return argument
        chooser = TextChoice(choices, refusal, metadata=argument.metadata)
        chooser.description, chooser.json_schema = argument.description, argument.json_schema
        return chooser

    def _limit(self, argument: Argument, kind: str, spec: Mapping[str, Any], path: KeyPath) -> None:
        unit, keys = {
            "string": (" characters long", ("minLength", "maxLength")),
            "list": (" items long", ("minItems", "maxItems")),
        }.get(kind, ("", ("minimum", "maximum")))
        reader = Scalar(scalars.read_integer) if unit else argument
        low, high = (
            self._constant(reader, spec[key], (*path, key)) if key in spec else None
            for key in ("min", "max")
        )
        if low is not None and high is not None and low > high:
            self.findings.add((*path, "min"), "`min` is above `max`, so nothing could pass.")
        span = f"from {low} to {high}"
        if low is None or high is None:
            span = f"at most {high}" if low is None else f"at least {low}"
        check = validate.Length if unit else validate.Range
        refusal = f"must be {span}{unit}. Tell the caller, and ask again."
        argument.validators.append(check(min=low, max=high, error=refusal))
        if kind in MOMENTS:
            argument.json_schema["description"] += f" It must be {span}."
        else:
            bounds = zip(keys, (low, high), strict=True)
            argument.json_schema |= {key: bound for key, bound in bounds if bound is not None}

    def _set_default(
        self, argument: Argument, kind: str, spec: Mapping[str, Any], path: KeyPath
    ) -> None:
        default = spec["default"]
        if isinstance(default, str) and "{" in default and kind not in ("list", "object"):
            template = self.findings.template(default, path)
            argument.fallback = template
            self.reads |= template.names
            return
        value = self._constant(argument, default, path)
        # "tomorrow" is read anew for each request.
        argument.fallback = default if kind in MOMENTS else value
        if kind not in MOMENTS and not spec.get("sensitive"):
            argument.json_schema["default"] = value

    def _constant(self, argument: Argument, value: Any, path: KeyPath) -> Any:
        try:
            return argument.deserialize(value, reading=Reading({}, datetime.now(UTC)))
        except ValidationError as error:
            _, message = next(flattened(error.messages))
            self.findings.add(path, f"This value {message.partition('. ')[0].rstrip('.')}.")
            return None

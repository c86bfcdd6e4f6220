"""A definition as the text of a form, and back again.

What no field can hold exactly goes into a box of YAML named `more`, so no key is ever dropped.
"""

import copy
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from marshmallow import ValidationError
from marshmallow.validate import Regexp
from werkzeug.datastructures import MultiDict

from connector.model import RequestError
from connector.tools.definition.building import STYLES
from connector.tools.definition.errors import KeyPath, Mistake
from connector.tools.definition.schema import error_key, header_name
from connector.tools.definition.writing import write_yaml
from webhooks.console.form_fields import (
    FIELDS,
    GROUPS,
    MESSAGE_FIELDS,
    MESSAGE_GROUPS,
    PAIR_GROUPS,
    PAIR_VALUE,
    PARAMETER_FIELDS,
    Field,
)
from webhooks.console.yaml_text import read_yaml

MOST_ROWS = 1000
ROW_ID = re.compile(r"[0-9]{1,15}")
PLAINER = {"This key is required. Add it.": "Fill this in."}
NAME_RULES: Mapping[str | int, Regexp] = {"headers": header_name, "errors": error_key}
SET_TWICE = "This is also set in another field, or under Other settings. Keep one of them."


@dataclass
class ToolForm:
    """`values` and `errors` go by the name of a control. A row's controls are `group.id.key`."""

    values: dict[str, str] = field(default_factory=dict)
    rows: dict[str, list[str]] = field(default_factory=lambda: {group: [] for group in GROUPS})
    errors: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    warnings: tuple[Mistake, ...] = ()
    _places: dict[KeyPath, str] = field(default_factory=dict)

    @classmethod
    def showing(cls, name: str, source: Mapping[str, Any]) -> Self:
        form, rest = cls(), copy.deepcopy(dict(source))
        form.values.update(name=name, style=next(style for style in STYLES if style in source))
        form._show(FIELDS, rest)
        for parameter, keys in rest.pop("parameters", {}).items():
            row = form.add_row("parameters")
            form._show(PARAMETER_FIELDS, keys, row)
            form.values |= {f"{row}name": parameter, f"{row}more": write_yaml(keys)}
        for key, hidden in rest.pop("sensitive", {}).items():
            row = form.add_row("sensitive")
            form.values |= {f"{row}name": key, f"{row}value": "hide" if hidden else "show"}
        for group in PAIR_GROUPS:
            pairs = _get(rest, _path(group)) or {}
            for key in [key for key in pairs if all(map(PAIR_VALUE.holds, (key, pairs[key])))]:
                row = form.add_row(group)
                form.values |= {f"{row}name": key, f"{row}value": _pop(rest, (*_path(group), key))}
        for group in MESSAGE_GROUPS:
            messages = _get(rest, _path(group))
            if messages and all(PAIR_VALUE.holds(text) for m in messages for text in m.values()):
                for message in _pop(rest, _path(group)):
                    form._show(MESSAGE_FIELDS, message, form.add_row(group))
        if not rest.get("zap"):
            rest.pop("zap", None)
        if steps := rest.pop("steps", None):
            form.values["steps_more"] = write_yaml({"steps": steps})
        form.values["more"] = write_yaml(rest)
        return form

    @classmethod
    def posted(cls, fields: MultiDict[str, str]) -> Self:
        rows = {
            group: list(dict.fromkeys(filter(ROW_ID.fullmatch, fields.getlist(group))))
            for group in GROUPS
        }
        if sum(map(len, rows.values())) > MOST_ROWS:
            raise RequestError(413, "too_large", f"A form may have up to {MOST_ROWS:,} rows.")
        return cls({name: text.replace("\r\n", "\n") for name, text in fields.items()}, rows)

    def text(self, name: str) -> str:
        return self.values.get(name, "").strip()

    def uses(self, controls: Iterable[str], row: str = "") -> bool:
        """Whether any of these controls, or groups of rows, is filled in or wrong."""
        names = (row + control for control in controls)
        return any(self.text(name) or self.rows.get(name) or name in self.errors for name in names)

    def add_row(self, group: str) -> str:
        """Returns the start of the names of the new row's controls."""
        ids = self.rows[group]
        ids.append(str(max(map(int, ids), default=0) + 1))
        row = f"{group}.{ids[-1]}."
        if group == "parameters":
            self._show(PARAMETER_FIELDS, {}, row)
        return row

    def remove_row(self, row: str) -> None:
        group, _, row_id = row.rstrip(".").rpartition(".")
        if row_id in self.rows.get(group, ()):
            self.rows[group].remove(row_id)

    def definition(self) -> dict[str, Any]:
        """What was typed. Whatever cannot be read is noted in `errors`."""
        style = self.text("style")
        unused = set(STYLES) - {style, "reply" if style == "steps" else None}
        self._places = {(): "more", ("name",): "name"}
        source = self._more("more")
        if style not in STYLES:
            self.errors["style"].append("Choose what the tool does.")
        elif style == "steps":
            self._places["steps",] = "steps_more"
            source |= {"steps": [], **self._more("steps_more")}
        elif style != "reply":
            source.setdefault(style, {})
        self._read([one for one in FIELDS if one.path[0] not in unused], source)
        if style == "reply" and "reply" not in source and "reply" not in self.errors:
            self.errors["reply"].append("Fill this in.")
        self._read_parameters(source)
        for row in self._typed_rows("sensitive", "name"):
            path = ("sensitive", self.text(f"{row}name"))
            if self._put_named(source, path, self.text(f"{row}value") != "show", row):
                self._places[path] = f"{row}name"
        for group in PAIR_GROUPS if style == "http" else ():
            self._read_pairs(group, source)
        for group in MESSAGE_GROUPS:
            self._read_messages(group, source)
        return source

    def blame(self, mistakes: Iterable[Mistake]) -> None:
        """Put each mistake beside the nearest control on its path."""
        unreadable = set(self.errors)
        for mistake in mistakes:
            path = mistake.path
            if not path and unreadable:
                continue  # It follows from what could not be read.
            while path not in self._places:
                path = path[:-1]
            control, message = self._places[path], PLAINER.get(mistake.message, mistake.message)
            if path == mistake.path and self._is_misnamed(control, path):
                control = f"{control.rpartition('.')[0]}.name"
            elif control.endswith("more") and path != mistake.path:
                message = f"`{'.'.join(map(str, mistake.path[len(path) :]))}`: {message}"
            if control not in unreadable:
                self.errors[control].append(message)

    @staticmethod
    def _is_misnamed(control: str, path: KeyPath) -> bool:
        """A row's name and its value share one path."""
        if control.endswith(".value") and path[1] in NAME_RULES:
            try:
                NAME_RULES[path[1]](str(path[-1]))
            except ValidationError:
                return True
        return control.endswith(".more")

    def _show(self, fields: Iterable[Field], keys: dict[str, Any], row: str = "") -> None:
        """Moves what the fields can hold out of `keys`."""
        for one in fields:
            value = _get(keys, one.path)
            fits = value is not None and one.holds(value)
            shown = _pop(keys, one.path) if fits else one.default
            self.values[row + one.name] = "" if shown is None else one.write(shown)

    def _read(
        self, fields: Iterable[Field], keys: dict[str, Any], row: str = "", under: KeyPath = ()
    ) -> None:
        for one in fields:
            control = row + one.name
            try:
                value = one.read(self.text(control))
            except ValueError as error:
                self.errors[control].append(str(error))
                continue
            if _get(keys, one.path) is None:
                self._places[(*under, *one.path)] = control
            if value is not None:
                self._put(keys, one.path, value, control)

    def _read_parameters(self, source: dict[str, Any]) -> None:
        for row in self._typed_rows("parameters", "name", "description", "choices", "default"):
            path = ("parameters", self.text(f"{row}name"))
            keys = self._more(f"{row}more", ("parameters", "parameter"))
            if self._put_named(source, path, keys, row):
                self._places[path] = f"{row}more"
                self._read(PARAMETER_FIELDS, keys, row, path)

    def _read_pairs(self, group: str, source: dict[str, Any]) -> None:
        for row in self._typed_rows(group, "name", "value"):
            path = (*_path(group), self.text(f"{row}name"))
            if self._put_named(source, path, self.text(f"{row}value"), row):
                self._places[path] = f"{row}value"

    def _read_messages(self, group: str, source: dict[str, Any]) -> None:
        rows = self._typed_rows(group, "text", "condition")
        messages: list[dict[str, Any]] = [{} for _ in rows]
        for index, row in enumerate(rows):
            self._read(MESSAGE_FIELDS, messages[index], row, (*_path(group), index))
        if rows:
            self._put(source, _path(group), messages, f"{rows[0]}text")

    def _typed_rows(self, group: str, *keys: str) -> list[str]:
        rows = (f"{group}.{row_id}." for row_id in self.rows[group])
        return [row for row in rows if any(self.text(row + key) for key in (*keys, "more"))]

    def _more(self, control: str, under: tuple[str, ...] = ()) -> dict[str, Any]:
        try:
            return read_yaml(self.values.get(control, ""), under)
        except ValueError as error:
            self.errors[control].append(str(error))
            return {}

    def _put_named(self, keys: dict[str, Any], path: tuple[str, ...], value: Any, row: str) -> bool:
        if path[-1] and _get(keys, path) is None:
            return self._put(keys, path, value, f"{row}name")
        problem = "This name is used twice. Change one." if path[-1] else "Fill this in."
        self.errors[f"{row}name"].append(problem)
        return False

    def _put(self, keys: Any, path: tuple[str, ...], value: Any, control: str) -> bool:
        for step in path[:-1]:
            keys = keys.setdefault(step, {}) if isinstance(keys, dict) else None
        if not isinstance(keys, dict) or path[-1] in keys:
            self.errors[control].append(SET_TWICE)
            return False
        keys[path[-1]] = value
        return True


def _path(group: str) -> tuple[str, ...]:
    return tuple(group.split("."))


def _get(keys: Any, path: tuple[str, ...]) -> Any:
    for step in path:
        keys = keys.get(step) if isinstance(keys, dict) else None
    return keys


def _pop(keys: dict[str, Any], path: tuple[str, ...]) -> Any:
    """Takes a value out, along with any section that it leaves empty."""
    if len(path) == 1:
        return keys.pop(path[0])
    value = _pop(keys[path[0]], path[1:])
    if not keys[path[0]]:
        del keys[path[0]]
    return value

"""A tool and its parameters, as the API shows them."""

from collections.abc import Mapping
from typing import Any

from marshmallow import Schema, fields

from connector.admin.tools import answered_by_app
from connector.model import Kind
from connector.privacy.names import is_sensitive
from connector.schema_fields import ALWAYS, OR_NULL, Shape, word
from connector.tools.tool import Origin, Tool

Json = Mapping[str, Any]


class Parameter:
    """Read from its definition and its JSON Schema."""

    def __init__(self, name: str, spec: Json, schema: Json, required: bool) -> None:
        self.name = name
        self.required = required
        self.type = spec.get("type", "string")
        self.description = spec.get("description", "")
        self.choices = schema.get("enum")
        self.sensitive = spec.get("sensitive", is_sensitive(name))
        self.default = None if self.sensitive else schema.get("default", spec.get("default"))
        self.properties = _parameters(spec.get("properties") or {}, schema) or None
        self.items = None
        if self.type == "list":
            self.items = Parameter(name, spec.get("items", {}), schema["items"], False)


def _parameters(specs: Json, schema: Json) -> list[Parameter]:
    return [
        Parameter(name, spec, schema["properties"][name], name in schema["required"])
        for name, spec in specs.items()
    ]


class ListedParameter(Schema):
    name = fields.String(**ALWAYS)
    type = fields.String(**ALWAYS)
    description = fields.String(**ALWAYS)
    required = fields.Boolean(**ALWAYS)
    choices = fields.List(fields.Raw(), **OR_NULL)
    default = fields.Raw(**OR_NULL)
    items = fields.Nested(lambda: ListedParameter(), **OR_NULL)
    properties = fields.List(fields.Nested(lambda: ListedParameter()), **OR_NULL)
    sensitive = fields.Boolean(**ALWAYS)


class ListedTool(Shape):
    name = fields.String(**ALWAYS)
    description = fields.String(**ALWAYS)
    kind = word(Kind, **ALWAYS)
    style = fields.String(attribute="handler.style", **ALWAYS)
    origin = word(Origin, **ALWAYS)
    editable = fields.Boolean(**ALWAYS)
    background = fields.Boolean(**ALWAYS)
    answered_by_app = fields.Boolean(**ALWAYS)
    parameters = fields.List(fields.Nested(ListedParameter), **ALWAYS)
    json_schema = fields.Dict(attribute="parameters.json_schema", **ALWAYS)
    warnings = fields.List(fields.String(), **ALWAYS)
    definition = fields.Dict(**OR_NULL)

    def get_editable(self, tool: Tool) -> bool:
        return tool.origin is Origin.API

    def get_answered_by_app(self, tool: Tool) -> bool:
        return answered_by_app(tool)

    def get_parameters(self, tool: Tool) -> list[Parameter]:
        return _parameters(tool.source.get("parameters", {}), tool.parameters.json_schema)

    def get_warnings(self, tool: Tool) -> list[str]:
        return [f"{'.'.join(map(str, each.path))}: {each.message}" for each in tool.warnings]

    def get_definition(self, tool: Tool) -> Json | None:
        """Anyone else's may hold a hook's URL or a key, in any of its texts."""
        return tool.source if self.get_editable(tool) else None

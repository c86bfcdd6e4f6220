"""The route that reads pasted text as tools. It saves nothing, and sees no stored secret."""

from marshmallow import fields

from connector.schema_fields import ALWAYS, Shape
from connector.tools.definition.fields import Text
from connector.tools.importing import Draft, import_tools
from webhooks.api import inputs
from webhooks.api.routing import Routes

routes = Routes("Import", "Turns what another system wrote into a tool's definition.")


class Pasted(inputs.Input):
    text = Text(
        required=True, metadata={"description": "A curl line, a JSON Schema or a tool definition."}
    )


class ImportedTool(Shape):
    name = fields.String(**ALWAYS)
    definition = fields.Dict(attribute="source", **ALWAYS)
    secrets = fields.List(fields.String(), **ALWAYS)
    notes = fields.List(fields.String(), **ALWAYS)

    def get_secrets(self, draft: Draft) -> list[str]:
        return list(draft.secrets)


class ImportedTools(Shape):
    tools = fields.List(fields.Nested(ImportedTool), **ALWAYS)


@routes.serve("POST /imports", ImportedTools, takes=Pasted)
def import_text(text: str) -> dict[str, list[Draft]]:
    """Read text as tool definitions, without saving them. Credentials are left out"""
    return {"tools": import_tools(text)}

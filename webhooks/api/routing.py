"""What every API route shares: the key, the reading of a request, and mistakes by field."""

from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, NoReturn, TypeVar, cast

from flask import Request, Response, request
from flask_smorest import Blueprint
from marshmallow import RAISE, Schema, ValidationError
from webargs.flaskparser import FlaskParser

from connector.history.changes import wait_for_archiver
from connector.platforms.auth import require_token
from connector.platforms.plain import read_fields
from connector.speech.data import shorten
from connector.tools.arguments.forms import is_unexpanded
from connector.tools.definition.errors import DefinitionError, KeyPath, flattened
from webhooks.context import current_host, json_response, learn_address, read_inbound
from webhooks.downloads import csv_response
from webhooks.errors import error_response

PREFIX = "/api/v1"
HISTORY_LISTS = (
    "download_runs",
    "download_calls",
    "get_usage",
    "download_usage",
    "list_runs",
    "list_calls",
    "list_events",
    "list_subscriptions",
    "list_deliveries",
)
MOST_MISTAKES = 50
IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "For 48 hours, a request with the same key creates nothing new.",
    "schema": {"type": "string"},
}

View = TypeVar("View", bound=Callable[..., Any])


class Parser(FlaskParser):
    """Reads JSON, a form or a query as the tool webhook does, within the same limits."""

    def load_json(self, req: Request, schema: Schema) -> Any:
        return read_fields(read_inbound(req))

    def load_querystring(self, req: Request, schema: Schema) -> Any:
        return read_inbound(req).fields

    def handle_error(self, error: ValidationError, *_: Any, **__: Any) -> NoReturn:
        [messages] = error.messages_dict.values()  # Keyed by where they were read from.
        raise ValidationError(messages)


class Routes(Blueprint):  # type: ignore[misc]
    """Its hooks belong to it and not to the application, so a tool call never meets them."""

    ARGUMENTS_PARSER = Parser()

    def __init__(self, title: str, description: str) -> None:
        super().__init__(title, __name__, url_prefix=PREFIX, description=description)
        self.before_request(_authenticate)
        self.register_error_handler(ValidationError, _invalid_request)
        self.register_error_handler(DefinitionError, _invalid_definition)

    def serve(
        self,
        route: str,
        returns: type[Schema] | None,
        *,
        status: int = 200,
        takes: type[Schema] | None = None,
        reads: type[Schema] | None = None,
        idempotent: bool = False,
    ) -> Callable[[View], View]:
        """The view's result is dumped through `returns`.

        `takes` is loaded into keyword arguments. `reads` describes a body that the view reads.
        """
        method, path = route.split()

        def register(view: View) -> View:
            documented: dict[str, Any] = {"operationId": view.__name__}
            if idempotent:
                documented["parameters"] = [IDEMPOTENCY_KEY]
            if reads:
                content = {"application/json": {"schema": reads}}
                documented["requestBody"] = {"required": True, "content": content}
            respond = _dumping(view, returns() if returns else None, status)
            served = self.doc(**documented)(self.response(status, returns)(respond))
            if takes:
                place = "query" if method == "GET" else "json"
                served = self.arguments(takes, location=place, as_kwargs=True, unknown=RAISE)(
                    served
                )
            return cast(View, self.route(path, methods=[method])(served))

        return register

    def serve_csv(self, name: str, takes: type[Schema]) -> Callable[[View], View]:
        """The view gives the pieces of the file."""

        def register(view: View) -> View:
            @wraps(view)
            def respond(**filters: Any) -> Response:
                return csv_response(name.rpartition("/")[2], view(**filters))

            served = self.response(200, {"type": "string"}, content_type="text/csv")(respond)
            served = self.doc(operationId=view.__name__)(served)
            served = self.arguments(takes, location="query", as_kwargs=True, unknown=RAISE)(served)
            return cast(View, self.route(f"/{name}.csv")(served))

        return register


def body_fields() -> dict[str, Any]:
    return read_fields(read_inbound(request))


def repeat_key(in_body: str | None) -> str | None:
    """An unfilled placeholder is no key: every request would share it."""
    key = request.headers.get("Idempotency-Key", "").strip() or in_body
    return None if not key or is_unexpanded(key) else key


def _dumping(
    view: Callable[..., Any], schema: Schema | None, status: int
) -> Callable[..., Response]:
    @wraps(view)
    def respond(**arguments: Any) -> Response:
        result = view(**arguments)
        return json_response(schema.dump(result), status) if schema else Response(status=status)

    return respond


def _authenticate() -> None:
    headers = cast(Mapping[str, str], request.headers)
    require_token(headers, current_host().settings.api_keys, "CONNECTOR_API_KEY")
    learn_address(request)
    if request.method == "GET" and (request.endpoint or "").endswith(HISTORY_LISTS):
        wait_for_archiver(current_host().store)


def _invalid_request(error: ValidationError) -> Response:
    return _by_field("invalid", flattened(error.messages))


def _invalid_definition(error: DefinitionError) -> Response:
    return _by_field("invalid_definition", ((each.path, each.message) for each in error.mistakes))


def _by_field(code: str, mistakes: Iterable[tuple[KeyPath, str]]) -> Response:
    fields: dict[str, list[str]] = {}
    for path, message in list(mistakes)[:MOST_MISTAKES]:
        fields.setdefault(shorten(".".join(map(str, path)), 200), []).append(message)
    # Zapier shows only the message, so that must say it all.
    sentences = (f"{name}: {' '.join(found)}".removeprefix(": ") for name, found in fields.items())
    return error_response(422, code, " ".join(sentences), fields=fields)

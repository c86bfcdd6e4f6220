"""What a view needs from Flask: the host, the request without the framework, and a JSON reply."""

from collections.abc import Mapping
from typing import Any

import msgspec
from flask import Request, Response, current_app
from werkzeug.datastructures import Headers, MultiDict

from connector.host import Host
from connector.platforms.base import Inbound
from connector.platforms.registry import PLATFORMS

ANY_PLATFORM = f"<any({', '.join(platform.name for platform in PLATFORMS)}):platform>"
FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")


class JsonResponse(Response):
    def get_wsgi_headers(self, environ: Any) -> Headers:
        return self.headers  # Werkzeug would copy them, to mend a Location that JSON never has.


def current_host() -> Host:
    host: Host = current_app.extensions["host"]
    return host


def read_inbound(request: Request) -> Inbound:
    body = request.get_data()
    is_form = request.environ.get("CONTENT_TYPE", "").lower().startswith(FORMS)
    fields = _flat(request.args) if request.query_string else {}
    if is_form:
        fields |= _flat(request.form)
    headers: Any = request.headers
    return Inbound(headers, body, fields, is_form)


def json_response(
    body: Any, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return JsonResponse(msgspec.json.encode(body), status, headers, content_type="application/json")


def _flat(values: MultiDict[str, str]) -> dict[str, Any]:
    return {name: items if len(items) > 1 else items[0] for name, items in values.lists()}


def learn_address(request: Request) -> None:
    """Call this only for the operator's own requests: anyone else could send a false Host."""
    if request.headers.get("X-Forwarded-Proto") == "https" and request.host:
        current_host().address.learn(f"https://{request.host}")

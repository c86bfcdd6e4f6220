"""What a view needs from Flask: the host, the request without the framework, and a JSON reply."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec
from flask import Request, Response, current_app, request
from werkzeug.datastructures import EnvironHeaders, Headers, MultiDict

from connector.host import Host
from connector.platforms.base import Inbound
from connector.platforms.mcp import Mcp
from connector.platforms.reading import limit_size
from connector.platforms.registry import PLATFORMS
from connector.process import Process
from webhooks.bodies import URLENCODED
from webhooks.workspace_routing import WORKSPACE

HOST = "connector.host"  # Kept in the WSGI environment, so that one request has one host.
WITH_WEBHOOKS = [platform.name for platform in PLATFORMS if platform is not Mcp]
ANY_PLATFORM = f"<any({', '.join(WITH_WEBHOOKS)}):platform>"
FORMS = (URLENCODED, "multipart/form-data")


class JsonResponse(Response):
    def get_wsgi_headers(self, environ: Any) -> Headers:
        return self.headers  # Werkzeug would copy them, to mend a Location that JSON never has.


def current_process() -> Process:
    process: Process = current_app.extensions["process"]
    return process


def current_host() -> Host:
    """The workspace that the request's address names. One that does not exist is a 404."""
    environ = request.environ
    if (host := environ.get(HOST)) is None:
        host = environ[HOST] = current_process().host(environ[WORKSPACE])
    return host


def newest_host() -> Host:
    """Asks SQL first, since another process may just have stored a secret that a tool needs."""
    current_process().hosts.refresh()
    request.environ.pop(HOST, None)
    return current_host()


def host_with_tool(name: str) -> Host:
    host = request.environ[HOST] = current_process().hosts.with_tool(current_host(), name)
    return host


class _Headers(EnvironHeaders):
    def get(self, key: str, default: Any = None) -> Any:  # type: ignore[override]
        """Werkzeug raises and catches an error for each header that is absent, as most are."""
        return self.environ.get(_environ_key(key), default)


@lru_cache(maxsize=256)
def _environ_key(header: str) -> str:
    key = header.upper().replace("-", "_")
    return key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"


class _UnreadInbound(Inbound):
    """Reads the body only when asked for it, so a request refused by its headers costs nothing."""

    _request: Request

    def __init__(self, request: Request) -> None:
        is_form = request.environ.get("CONTENT_TYPE", "").lower().startswith(FORMS)
        object.__setattr__(self, "headers", _Headers(request.environ))  # An `Inbound` is frozen.
        object.__setattr__(self, "is_form", is_form)
        object.__setattr__(self, "_request", request)

    @property
    def body(self) -> bytes:
        return self._request.get_data()

    @property
    def fields(self) -> Mapping[str, Any]:
        request = self._request
        fields = _flat(request.args) if request.query_string else {}
        if self.is_form:
            size = len(self.body)  # First, because the form's parser does not keep the body.
            if request.mimetype == URLENCODED:
                limit_size(size // len("%00"))
            fields |= _flat(request.form)
        return fields


def read_inbound(request: Request) -> Inbound:
    return _UnreadInbound(request)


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

"""Whether the process is up, whether the deployment can do its work, and its figures."""

from flask import Blueprint, Response, abort, request

from connector.admin.metrics import CONTENT_TYPE, metrics_text
from connector.admin.readiness import ready_workers
from connector.platforms.auth import require_token
from connector.settings import DEFAULT_WORKSPACE
from webhooks.context import current_host, current_process, json_response, read_inbound
from webhooks.workspace_routing import WORKSPACE

blueprint = Blueprint("health", __name__)


@blueprint.get("/healthz")
def healthz() -> Response:
    return json_response({"status": "up"})


@blueprint.get("/readyz")
def readyz() -> Response:
    return json_response({"status": "ready", "workers": ready_workers(current_host())})


@blueprint.get("/metrics")
def metrics() -> Response:
    if request.environ[WORKSPACE] != DEFAULT_WORKSPACE:
        abort(404)  # The figures are the whole deployment's.
    process = current_process()
    headers = read_inbound(request).headers
    require_token(headers, process.settings.metrics_tokens, "CONNECTOR_METRICS_TOKEN")
    return Response(metrics_text(process), content_type=CONTENT_TYPE)

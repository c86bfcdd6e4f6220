"""Whether the process is up, and whether the deployment can do its work."""

from flask import Blueprint, Response

from connector.admin.readiness import ready_workers
from webhooks.context import current_host, json_response

blueprint = Blueprint("health", __name__)


@blueprint.get("/healthz")
def healthz() -> Response:
    return json_response({"status": "up"})


@blueprint.get("/readyz")
def readyz() -> Response:
    return json_response({"status": "ready", "workers": ready_workers(current_host())})

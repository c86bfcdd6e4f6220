"""Whether the process is up, and whether the deployment can do its work."""

from flask import Blueprint, Response

from connector.model import RequestError
from webhooks.context import current_host, json_response

blueprint = Blueprint("health", __name__)


@blueprint.get("/healthz")
def healthz() -> Response:
    return json_response({"status": "up"})


@blueprint.get("/readyz")
def readyz() -> Response:
    workers = current_host().live_workers()
    if not workers:
        raise RequestError(503, "no_worker", "No worker is running. Start `connector worker`.")
    return json_response({"status": "ready", "workers": workers})

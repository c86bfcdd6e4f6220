"""Where a Zap, a Make scenario or an n8n workflow posts its answer."""

from flask import Blueprint, Response, request

from connector.platforms.plain import read_fields
from webhooks.context import current_host, json_response, read_inbound

blueprint = Blueprint("callbacks", __name__)


@blueprint.post("/callbacks/<token>")
def answer_run(token: str) -> Response:
    run = current_host().runs.answer_callback(token, read_fields(read_inbound(request)))
    return json_response({"run_id": run.id, "status": run.status})

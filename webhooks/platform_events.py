"""The webhooks at which platforms report their calls."""

from flask import Blueprint, Response, request

from webhooks.context import ANY_PLATFORM, current_host, json_response, read_inbound

blueprint = Blueprint("platform_events", __name__)


@blueprint.post(f"/{ANY_PLATFORM}/events")
def receive_event(platform: str) -> Response:
    stored = current_host().calls.receive_event(platform, read_inbound(request))
    return json_response({"status": "stored" if stored else "ignored"})

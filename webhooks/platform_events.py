"""The webhooks at which platforms report their calls."""

from flask import Blueprint, Response, request

from connector.platforms.registry import PLATFORMS
from webhooks.context import current_host, json_response, read_inbound

blueprint = Blueprint("platform_events", __name__)

NAMES = ", ".join(platform.name for platform in PLATFORMS)


@blueprint.post(f"/<any({NAMES}):platform>/events")
def receive_event(platform: str) -> Response:
    stored = current_host().calls.receive_event(platform, read_inbound(request))
    return json_response({"status": "stored" if stored else "ignored"})

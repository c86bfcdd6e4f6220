"""The address behind a call's `recording_url`. A person opens it, so a refusal is plain text."""

from flask import Blueprint, Response

from connector.logs import log
from connector.model import RequestError
from connector.platforms.recordings import fresh_address
from webhooks.context import ANY_PLATFORM, current_host

blueprint = Blueprint("recordings", __name__)

HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Robots-Tag": "noindex"}


@blueprint.get(f"/recordings/{ANY_PLATFORM}/<path:vendor_id>/<signature>")
def open_recording(platform: str, vendor_id: str, signature: str) -> Response:
    try:
        address = fresh_address(current_host().platforms[platform], vendor_id, signature)
    except RequestError as error:
        log("recording.refused", "warning", platform=platform, cause=error.message)
        return Response(error.message, error.status, HEADERS, mimetype="text/plain")
    return Response(status=302, headers={**HEADERS, "Location": address})

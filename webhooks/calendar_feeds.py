"""The address to which a calendar app subscribes. The token in it is its only credential."""

from flask import Blueprint, Response

from connector.admin.calendars import read_feed
from webhooks.context import current_host
from webhooks.recordings import HEADERS

blueprint = Blueprint("calendar_feeds", __name__)


@blueprint.get("/calendars/<calendar>/<feed_token>.ics")
def open_feed(calendar: str, feed_token: str) -> Response:
    feed = read_feed(current_host(), calendar, feed_token)
    return Response(feed, headers=HEADERS, mimetype="text/calendar")

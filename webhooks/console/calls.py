"""Calls: the list, the search, and one call's story."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from connector.calls.record import CallRecord, CallStatus
from connector.database.paging import Page
from connector.platforms.calling import CallOutcome
from webhooks.console.listing import PAGE_SIZE
from webhooks.context import current_host

blueprint = Blueprint("calls", __name__)

MOST_SIFTED = 200  # No index covers a filter, so a page looks this far and no further.
STANDINGS = ("scheduled", "dialling", "in_progress", "open", "ended", *CallOutcome)


@blueprint.app_template_global()
def standing(call: CallRecord) -> str:
    """A call known only by its tool requests may be long over, and has no outcome to doubt."""
    if call.status is CallStatus.IN_PROGRESS and call.direction is None:
        return "open"
    if call.status is CallStatus.ENDED and call.end_reason != "idle" and call.outcome:
        return call.outcome
    return call.status


@blueprint.get("/calls")
def index() -> ResponseReturnValue:
    host, cursor = current_host(), request.args.get("cursor")
    wanted = request.args.get("q", "").strip()
    if wanted and (run := host.history.get(wanted)):
        return redirect(url_for("runs.show", run_id=run.id))
    status, platform = request.args.get("status"), request.args.get("platform")
    limit = MOST_SIFTED if status or platform else PAGE_SIZE
    history = host.call_history
    page = (
        history.search(wanted, cursor, limit)
        if wanted
        else history.page(cursor=cursor, limit=limit)
    )
    calls = page.items
    if status:
        calls = [call for call in calls if standing(call) == status]
    if platform:
        calls = [call for call in calls if call.platform == platform]
    return render_template(
        "calls.html",
        page=Page(calls, page.next_cursor),
        wanted=wanted,
        standings=STANDINGS,
        platforms=host.platforms,
        sifted=MOST_SIFTED,
    )


@blueprint.get("/calls/<call_id>")
def show(call_id: str) -> str:
    host = current_host()
    call = host.calls.require(call_id)
    return render_template("call.html", call=call, runs=host.history.many(call.runs))

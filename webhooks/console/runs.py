"""Runs: the list, one run, and what a person can do about it."""

from dataclasses import replace
from typing import Any

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from connector.admin.listing import list_runs, runs_as_csv
from connector.history.filters import RunFilter
from connector.model import RequestError, RunStatus
from connector.runs.record import UNFINISHED
from webhooks.console.listing import PAGE_SIZE, asked, hidden_columns, history_page, shared_filters
from webhooks.console.menu import in_menu
from webhooks.console.rules import Rule, allow
from webhooks.console.wording import KEPT_IN_LINKS
from webhooks.context import current_host
from webhooks.downloads import csv_response

blueprint = Blueprint("runs", __name__)

TABS = {
    "": ("All", RunFilter(status=tuple(RunStatus))),
    "needs_person": ("Needs a person", RunFilter(needs_person=True)),
    "succeeded": ("Succeeded", RunFilter(status=[RunStatus.SUCCEEDED])),
    "failed": ("Failed", RunFilter(status=[RunStatus.FAILED])),
    "partial": ("Partly done", RunFilter(status=[RunStatus.PARTIAL])),
    "unknown": ("Unknown", RunFilter(status=[RunStatus.UNKNOWN])),
    "unheard": ("Not heard", RunFilter(heard=False)),
    "unfinished": ("In progress", RunFilter(status=UNFINISHED)),
    "refused": ("Not run", RunFilter(status=[RunStatus.REFUSED])),
}


@blueprint.get("/runs")
@allow(Rule.VIEWER)
@in_menu("Runs", "runs", 40)
def index() -> ResponseReturnValue:
    host, text, wanted = current_host(), asked("q"), _wanted()
    if text and (run := host.history.get(text)):
        return redirect(url_for(".show", run_id=run.id))
    if text and (call := host.call_history.get(text)):
        return redirect(url_for("calls.show", call_id=call.id))
    return history_page(
        "runs.html",
        lambda: list_runs(host, wanted, asked("cursor"), PAGE_SIZE),
        tabs=TABS,
        chosen=asked("status") or "",
    )


@blueprint.get("/runs.csv")
@allow(Rule.VIEWER)
def download() -> Response:
    return csv_response("runs", runs_as_csv(current_host(), _wanted(), hidden_columns()))


@blueprint.get("/runs/<run_id>")
@allow(Rule.VIEWER)
def show(run_id: str) -> str:
    host = current_host()
    run = host.runs.require(run_id)
    return render_template("run.html", run=run, tool=host.catalog.known(run.tool))


@blueprint.post("/runs/<run_id>/replay")
@allow(Rule.EDITOR)
def replay(run_id: str) -> ResponseReturnValue:
    run = current_host().runs.replay(run_id)
    flash("The run was replayed. This is the new run.", "good")
    return redirect(url_for(".show", run_id=run.id), 303)


@blueprint.post("/runs/<run_id>/settle")
@allow(Rule.EDITOR)
def settle(run_id: str) -> ResponseReturnValue:
    outcome = request.form.get("status")
    if outcome not in ("succeeded", "failed"):
        raise RequestError(422, "invalid", "Say whether it went through or not.")
    current_host().runs.settle(run_id, RunStatus(outcome), request.form.get("note", "").strip())
    flash(f"The run was settled as {outcome}.", "good")
    return redirect(url_for(".show", run_id=run_id), 303)


@blueprint.post("/runs/<run_id>/dismiss")
@allow(Rule.EDITOR)
def dismiss(run_id: str) -> ResponseReturnValue:
    current_host().runs.dismiss(run_id)
    flash("The run was marked as dealt with.", "good")
    kept = {name: asked(name) for name in KEPT_IN_LINKS}
    query: dict[str, Any] = kept | {"status": asked("status") or "needs_person"}
    return redirect(url_for(".index", **query), 303)


def _wanted() -> RunFilter:
    if (chosen := asked("status") or "") not in TABS:
        raise RequestError(404, "not_found", "Runs have no such status.")
    return replace(TABS[chosen][1], **shared_filters())

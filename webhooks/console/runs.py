"""Runs: the list, one run, and what a person can do about it."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from connector.model import RequestError, RunStatus
from connector.runs.record import UNFINISHED
from webhooks.context import current_host

blueprint = Blueprint("runs", __name__)

FILTERS = {
    "": ("All", tuple(RunStatus)),
    "succeeded": ("Succeeded", (RunStatus.SUCCEEDED,)),
    "failed": ("Failed", (RunStatus.FAILED,)),
    "unknown": ("Unknown", (RunStatus.UNKNOWN,)),
    "unheard": ("Not heard", ()),
    "unfinished": ("In progress", UNFINISHED),
    "refused": ("Not run", (RunStatus.REFUSED,)),
}


@blueprint.get("/runs")
def index() -> str:
    host, query = current_host(), request.args
    chosen, cursor = query.get("status", ""), query.get("cursor")
    if chosen not in FILTERS:
        raise RequestError(404, "not_found", "Runs have no such status.")
    if chosen == "unheard":
        page = host.history.unheard(cursor)
    else:
        page = host.history.page(FILTERS[chosen][1], query.get("tool"), cursor)
    names = [tool.name for tool in host.catalog.all()]
    return render_template("runs.html", page=page, filters=FILTERS, chosen=chosen, tools=names)


@blueprint.get("/runs/<run_id>")
def show(run_id: str) -> str:
    host = current_host()
    run = host.runs.require(run_id)
    return render_template("run.html", run=run, tool=host.catalog.known(run.tool))


@blueprint.post("/runs/<run_id>/replay")
def replay(run_id: str) -> ResponseReturnValue:
    run = current_host().runs.replay(run_id)
    flash("The run was replayed. This is the new run.", "good")
    return redirect(url_for(".show", run_id=run.id), 303)


@blueprint.post("/runs/<run_id>/settle")
def settle(run_id: str) -> ResponseReturnValue:
    outcome = request.form.get("status")
    if outcome not in ("succeeded", "failed"):
        raise RequestError(422, "invalid", "Say whether it went through or not.")
    current_host().runs.settle(run_id, RunStatus(outcome), request.form.get("note", "").strip())
    flash(f"The run was settled as {outcome}.", "good")
    return redirect(url_for(".show", run_id=run_id), 303)


@blueprint.post("/runs/<run_id>/dismiss")
def dismiss(run_id: str) -> ResponseReturnValue:
    current_host().runs.dismiss(run_id)
    flash("The run was taken off this list.", "good")
    return redirect(url_for(".index", status="unheard"), 303)

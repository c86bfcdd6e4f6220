"""Routes that start, find, answer, replay and settle runs."""

from typing import Any

from flask import Response

from connector.admin import listing
from connector.admin.tools import current_tool
from connector.history.runs import RAN
from connector.model import RunStatus
from connector.runs.record import Run
from webhooks.api import inputs, schemas
from webhooks.api.routing import Routes, body_fields, listed, repeat_key
from webhooks.context import current_host, json_response

routes = Routes("Runs", "A run is one execution of a tool.")


@routes.serve("POST /runs", schemas.Run, status=202, takes=inputs.NewRun, idempotent=True)
def start_run(tool: str, arguments: dict[str, Any], idempotency_key: str | None = None) -> Response:
    """Queue a tool"""
    host = current_host()
    name = current_tool(host, tool).name
    run = host.runs.submit(name, arguments, idempotency_key=repeat_key(idempotency_key))
    return json_response(run.public(), 202)


@routes.serve("GET /runs", schemas.page(schemas.Run), takes=inputs.RunFilter)
def list_runs(status: list[str] | None = None, **filters: Any) -> Response:
    """List runs, newest first"""
    statuses = [RunStatus(word) for word in status or RAN]
    return listed(listing.list_runs(current_host(), status=statuses, **filters), Run.public)


@routes.serve("GET /runs/<run_id>", schemas.Run)
def get_run(run_id: str) -> Response:
    """Get a run"""
    return json_response(current_host().runs.require(run_id).public())


@routes.serve("POST /runs/<run_id>/answer", schemas.Run, reads=inputs.ZapAnswer)
def answer_run(run_id: str) -> Response:
    """Give a Zap's answer. The first one wins"""
    return json_response(current_host().runs.answer(run_id, body_fields()).public())


@routes.serve("POST /runs/<run_id>/replay", schemas.Run, status=202)
def replay_run(run_id: str) -> Response:
    """Run a failed run again"""
    return json_response(current_host().runs.replay(run_id).public(), 202)


@routes.serve("POST /runs/<run_id>/settle", schemas.Run, takes=inputs.Settlement)
def settle_run(run_id: str, status: str, note: str | None = None) -> Response:
    """Record how an unknown run really ended"""
    return json_response(current_host().runs.settle(run_id, RunStatus(status), note).public())


@routes.serve(
    "POST /runs/<run_id>/callbacks", schemas.Callback, status=201, takes=inputs.NewCallback
)
def add_run_callback(run_id: str, url: str) -> Response:
    """Have the finished run posted to a URL, at once if it is already finished"""
    host = current_host()
    callback = host.callbacks.add_for_run(host.runs.require(run_id), url)
    return json_response({"id": callback.id, "secret": callback.secret}, 201)

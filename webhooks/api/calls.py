"""Routes that start, find, speak into and end phone calls."""

from typing import Any

from flask import Response

from connector.admin import listing
from connector.calls.record import CallRecord
from connector.database.paging import Page
from webhooks.api import inputs, schemas
from webhooks.api.routing import Routes, listed, repeat_key
from webhooks.context import current_host, json_response

ONE = "/calls/<call_id>"

routes = Routes("Calls", "A call is named by this host's id for it, or by the platform's.")


@routes.serve("GET /agents", schemas.page(schemas.Agent), takes=inputs.AgentFilter)
def list_agents(platform: str | None = None) -> Response:
    """List the agents that can make a call, in one page"""
    return listed(Page(current_host().calls.agents(platform), None))


@routes.serve("POST /calls", schemas.Call, status=202, takes=inputs.NewCall, idempotent=True)
def start_call(idempotency_key: str | None = None, **wanted: Any) -> Response:
    """Dial a number, now or when its calling hours begin"""
    call = current_host().calls.start(idempotency_key=repeat_key(idempotency_key), **wanted)
    return json_response(call.public(), 202)


@routes.serve("GET /calls", schemas.page(schemas.Call), takes=inputs.CallFilter)
def list_calls(**filters: Any) -> Response:
    """List calls, newest first"""
    return listed(listing.list_calls(current_host(), **filters), CallRecord.public)


@routes.serve(f"GET {ONE}", schemas.Call)
def get_call(call_id: str) -> Response:
    """Get a call"""
    return json_response(current_host().calls.require(call_id).public())


@routes.serve(f"POST {ONE}/messages", schemas.Call, takes=inputs.NewMessage)
def send_message(call_id: str, text: str, respond: bool = True) -> Response:
    """Give the agent a message during a call"""
    return json_response(current_host().calls.send_message(call_id, text, respond=respond).public())


@routes.serve(f"POST {ONE}/end", schemas.Call)
def end_call(call_id: str) -> Response:
    """Hang up, or cancel a call that is not yet dialled"""
    return json_response(current_host().calls.end(call_id).public())


@routes.serve(f"POST {ONE}/callbacks", schemas.Callback, status=201, takes=inputs.NewCallback)
def add_call_callback(call_id: str, url: str) -> Response:
    """Have the ended call posted to a URL, at once if it has already ended"""
    host = current_host()
    callback = host.callbacks.add_for_call(host.calls.require(call_id), url)
    return json_response({"id": callback.id, "secret": callback.secret}, 201)

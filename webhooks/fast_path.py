"""Answers a tool's address without Flask's contexts, once Flask has routed and answered it.

Routing, the contexts and the response object are a fifth of a quick tool call's time.
"""

from collections.abc import Iterable, Mapping
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import msgspec
from flask import Flask, Response, request

from connector.process import Process
from webhooks.tools import answer_tool_call
from webhooks.workspace_routing import WORKSPACE

ENDPOINT = "tools.call_tool"
MOST_PATHS = 2000


def with_fast_path(app: Flask, process: Process) -> WSGIApplication:
    flask = app.wsgi_app
    known: dict[str, Mapping[str, str]] = {}  # The arguments of the view, by path.

    @app.after_request
    def learn_path(response: Response) -> Response:
        if request.endpoint == ENDPOINT and response.status_code == 200:
            if len(known) >= MOST_PATHS:
                known.clear()
            known[request.environ["PATH_INFO"]] = request.view_args or {}
        return response

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = known.get(environ["PATH_INFO"])
        if path is None or environ["REQUEST_METHOD"] != "POST":
            return flask(environ, start_response)
        try:
            incoming = app.request_class(environ, populate_request=False)
            incoming.max_content_length = app.config["MAX_CONTENT_LENGTH"]
            host = process.host(environ[WORKSPACE])
            reply = answer_tool_call(process.hosts, host, incoming, **path)
            body = msgspec.json.encode(reply.body)
        except Exception as error:
            with app.request_context(environ):
                refusal = app.make_response(app.handle_user_exception(error))
            return refusal(environ, start_response)
        framing = [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
        start_response("200 OK", [*reply.headers.items(), *framing])
        return [body]

    return serve

"""The web console.

It is a Flask application of its own, so that its session, CSRF check and hooks cost a tool call
nothing.
"""

from urllib.parse import quote

from flask import Flask, redirect, request
from flask.typing import ResponseReturnValue

from webhooks.console.addresses import ROOT, console_url, current_workspace, with_query
from webhooks.console.application import build_console
from webhooks.workspace_routing import with_workspaces


def register_console(app: Flask) -> None:
    app.extensions["console"] = console = build_console()
    in_workspaces = with_workspaces(console)

    def serve(page: str = "") -> ResponseReturnValue:
        environ = request.environ
        if environ["SCRIPT_NAME"]:  # /w/<name>/console, to which no browser sends the cookies.
            return redirect(with_query(console_url(current_workspace(), f"/{quote(page)}")), 307)
        environ["SCRIPT_NAME"] = ROOT
        environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(ROOT) or "/"
        return in_workspaces  # A view may answer with a WSGI application, which Flask then runs.

    app.add_url_rule("/", "home", lambda: redirect(console_url(current_workspace())))
    for rule in (ROOT, f"{ROOT}/", f"{ROOT}/<path:page>"):
        app.add_url_rule(rule, "console", serve, methods=["GET", "POST"])

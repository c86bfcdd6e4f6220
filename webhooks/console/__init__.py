"""The web console.

It is a Flask application of its own, so that its session, CSRF check and hooks cost a tool call
nothing.
"""

from flask import Flask, redirect

from webhooks.console.access import ROOT
from webhooks.console.application import build_console


def register_console(app: Flask) -> None:
    console = build_console(app.extensions["process"])
    app.add_url_rule("/", "home", lambda: redirect(f"{ROOT}/"))
    for rule in (ROOT, f"{ROOT}/", f"{ROOT}/<path:page>"):
        # A view may answer with a WSGI application, which Flask then runs.
        app.add_url_rule(rule, rule, lambda page="": console, methods=["GET", "POST"])

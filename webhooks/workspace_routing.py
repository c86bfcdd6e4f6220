"""Serves every route under `/w/<name>` too. The bare routes are the default workspace's."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from connector.settings import DEFAULT_WORKSPACE

WORKSPACE = "connector.workspace"  # The key of its name in the WSGI environment.


def with_workspaces(application: WSGIApplication) -> WSGIApplication:
    """The prefix becomes the application's root, so `url_for` keeps a page in its workspace."""

    def route(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        environ[WORKSPACE] = DEFAULT_WORKSPACE
        if environ["PATH_INFO"].startswith("/w/"):
            name, _, rest = environ["PATH_INFO"].removeprefix("/w/").partition("/")
            environ[WORKSPACE], environ["PATH_INFO"] = name, f"/{rest}"
            environ["SCRIPT_NAME"] += f"/w/{name}"
        return application(environ, start_response)

    return route

"""Where each workspace's console is. All are under one path, which alone gets the cookies."""

from urllib.parse import quote

from flask import request

from connector.settings import DEFAULT_WORKSPACE
from webhooks.workspace_routing import WORKSPACE

ROOT = "/console"


def current_workspace() -> str:
    """The name in the address, whether or not there is such a workspace."""
    name: str = request.environ[WORKSPACE]
    return name


def console_url(workspace: str, page: str = "/") -> str:
    prefix = "" if workspace == DEFAULT_WORKSPACE else f"/w/{quote(workspace)}"
    return ROOT + prefix + page


def with_query(path: str) -> str:
    return f"{path}?{request.query_string.decode('latin-1')}".removesuffix("?")

"""The console's own Flask application: its pages, its headers and its error pages."""

import hashlib
import importlib
import pkgutil
import traceback
from pathlib import Path

from flask import Blueprint, Flask, Response, render_template, request
from flask_wtf.csrf import CSRFError, CSRFProtect
from gevent.threadpool import ThreadPoolExecutor
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from connector.admin.login import Logins
from connector.database.connection import DatabaseUnavailable
from connector.logs import log
from connector.model import RequestError
from connector.process import Process
from connector.redis.connection import RedisUnavailable
from connector.settings import MIB
from connector.workspaces.people_passwords import Passwords
from webhooks.bodies import BoundedRequest
from webhooks.console import access
from webhooks.console.addresses import ROOT, console_url, current_workspace
from webhooks.console.guard import NO_PAGE, enforce_rule
from webhooks.console.menu import menu, open_entry, switcher
from webhooks.console.rules import Rule, allow, may
from webhooks.console.wording import install_wording

LARGEST_FORM = 2 * MIB
YEAR = 365 * 86400
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Robots-Tag": "noindex",
}
TITLES = {
    403: "Not allowed",
    404: "Not found",
    409: "Nothing was changed",
    500: "Something went wrong",
}
MESSAGES = {
    404: NO_PAGE,
    405: "This address works only through its button.",
    413: f"The form is too large. The limit is {LARGEST_FORM // MIB} MiB.",
}
EXPIRED = (
    "Nothing was changed. Sign in again in a new tab if you need to, then go back, copy what you "
    "typed and reload the page."
)


def build_console(process: Process) -> Flask:
    app = Flask("webhooks.console")
    app.extensions["process"] = process
    app.extensions["logins"] = Logins(process, Passwords(ThreadPoolExecutor))
    app.request_class = BoundedRequest
    app.url_map.strict_slashes = False
    app.config.update(
        SECRET_KEY=process.settings.secret_key,
        MAX_CONTENT_LENGTH=LARGEST_FORM,
        MAX_FORM_MEMORY_SIZE=LARGEST_FORM,
        SEND_FILE_MAX_AGE_DEFAULT=YEAR,
        WTF_CSRF_TIME_LIMIT=None,  # A token lasts as long as its login.
        WTF_CSRF_SSL_STRICT=False,  # Behind a proxy, the Host header need not match the referrer.
    )
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True, "undefined": StrictUndefined}
    release = _fingerprint(Path(app.root_path) / "static")
    app.jinja_env.globals.update(
        release=release,
        root=ROOT,
        may=may,
        workspace=current_workspace,
        console_url=console_url,
        menu=menu,
        open_entry=open_entry,
        switcher=switcher,
    )
    install_wording(app.jinja_env)
    access.install_sessions(app)
    app.before_request(enforce_rule)  # First, because the CSRF check reads the body.
    CSRFProtect(app)
    allow(Rule.OPEN)(app.view_functions["static"])
    for blueprint in _blueprints(app):
        app.register_blueprint(blueprint)
    app.after_request(_add_headers)
    app.register_error_handler(Exception, _error_page)
    return app


def _blueprints(app: Flask) -> list[Blueprint]:
    """Any module of this package adds pages by having a `blueprint`."""
    names = (f"{app.name}.{found.name}" for found in pkgutil.iter_modules([app.root_path]))
    modules = map(importlib.import_module, names)
    return [module.blueprint for module in modules if hasattr(module, "blueprint")]


def _fingerprint(folder: Path) -> str:
    """Static files are cached for good, under addresses that change with them."""
    content = b"".join(file.read_bytes() for file in sorted(folder.iterdir()))
    return hashlib.sha256(content).hexdigest()[:12]


def _add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _error_page(error: Exception) -> tuple[str, int]:
    title = None
    cause = error if may("operator") else ""  # It can name the deployment's servers.
    if isinstance(error, CSRFError):
        if request.endpoint == "access.sign_in":
            return access.login_page("This page had expired. Enter the password again."), 400
        status, title, message = 400, "This page has expired", EXPIRED
    elif isinstance(error, RequestError):
        status, message = error.status, error.message
    elif isinstance(error, RedisUnavailable):
        status, title = 503, "Redis is unavailable"
        message = f"Reload this page in a moment. {cause}"
    elif isinstance(error, DatabaseUnavailable):
        status, title = 503, "The database is unavailable"
        message = f"Calls are still being answered. Reload this page in a moment. {cause}"
    elif isinstance(error, HTTPException):
        status = error.code or 500
        message = MESSAGES.get(status) or error.description or error.name
    else:
        places = [f"{at.filename}:{at.lineno}" for at in traceback.extract_tb(error.__traceback__)]
        log("console.crashed", "error", error=type(error).__name__, at=places[-6:])
        status, message = 500, "The page could not be shown. The host's log has the place."
    title = title or TITLES.get(status, "That did not work")
    return render_template("error.html", title=title, message=message), status

"""Who may see the console: the sign-in page, the guard on every other page, and the cookies."""

import ipaddress
import re
from datetime import timedelta
from urllib.parse import quote, urlsplit

from flask import Blueprint, Flask, g, redirect, render_template, request, session, url_for
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue

from connector.admin import login
from connector.history.changes import wait_for_archiver
from connector.model import RequestError
from connector.settings import KIB
from webhooks.context import current_host, learn_address

blueprint = Blueprint("access", __name__)

ROOT = "/console"
BROWSER_COOKIE = "connector_browser"
OPEN_ENDPOINTS = ("static", "access.sign_in")
LARGEST_SIGN_IN = 32 * KIB
OWN_PAGE = re.compile(rf"{ROOT}(/[\w-]+)*/?(\?[!-~]*)?", re.ASCII)


class Sessions(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return not _is_plain_loopback()


def guard(app: Flask) -> None:
    app.session_interface = Sessions()
    app.config.update(
        SESSION_COOKIE_NAME="connector_session",
        SESSION_COOKIE_PATH=ROOT,
        SESSION_COOKIE_SAMESITE="Lax",
        PERMANENT_SESSION_LIFETIME=timedelta(days=30),
    )
    app.before_request(_require_login)


def login_page(error: str | None = None) -> str:
    return render_template("login.html", error=error, destination=_destination())


@blueprint.route("/login", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return login_page()
    host, password = current_host(), request.form.get("password", "")
    try:
        token = login.sign_in(host, password, _address(), request.cookies.get(BROWSER_COOKIE))
    except RequestError as error:
        return login_page(error.message), error.status
    host.address.learn(request.headers.get("Origin", ""), from_browser=True)
    learn_address(request)
    if "login" not in session:
        session.clear()  # A new CSRF secret. After a lapse the old one stays, for open forms.
    session["login"] = token
    response = redirect(_destination(), 303)
    response.set_cookie(
        BROWSER_COOKIE,
        login.mark_browser(host),
        max_age=timedelta(days=365),
        path=ROOT,
        secure=not _is_plain_loopback(),
        httponly=True,
        samesite="Strict",
    )
    return response


@blueprint.post("/logout")
def sign_out() -> ResponseReturnValue:
    login.sign_out(current_host(), session["login"])
    session.clear()
    return redirect(url_for(".sign_in"), 303)


def _require_login() -> ResponseReturnValue | None:
    if request.endpoint in OPEN_ENDPOINTS:
        request.max_content_length = LARGEST_SIGN_IN
        return None
    if "login" in session and login.is_signed_in(current_host(), session["login"]):
        g.signed_in = True
        if request.method == "GET":
            wait_for_archiver(current_host().store)
        return None
    if request.method == "POST":
        # Not a redirect: once signed in again, a reload sends what was typed.
        raise RequestError(
            401,
            "signed_out",
            "You were signed out, so nothing was changed. Sign in from a new tab, then send "
            "this again by reloading this page.",
        )
    wanted = f"{quote(request.path)}?{request.query_string.decode('latin-1')}".removesuffix("?")
    return redirect(url_for("access.sign_in", next=wanted))


def _destination() -> str:
    wanted = request.values.get("next", "")
    return wanted if OWN_PAGE.fullmatch(wanted) else url_for("overview.show")


def _is_plain_loopback() -> bool:
    proxied = "X-Forwarded-For" in request.headers or "X-Forwarded-Proto" in request.headers
    name = urlsplit(f"//{request.host}").hostname or ""
    address = _ip(name)
    local = address.is_loopback if address else name == "localhost"
    return local and not (proxied or request.is_secure)


def _address() -> str:
    """A peer on a private network is taken for a proxy, which appends the client's address."""
    address = _ip(request.remote_addr or "")
    if address is None or not address.is_global:
        address = _ip(request.headers.get("X-Forwarded-For", "").rpartition(",")[2]) or address
    if isinstance(address, ipaddress.IPv6Address):
        return str(ipaddress.IPv6Network((int(address), 64), strict=False))  # One subscriber.
    return str(address)


def _ip(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(text.strip())
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address

"""Signing in to the console: the password check, its throttle, and who is signed in."""

import hmac
import math
import secrets

import msgspec

from connector.host import Host
from connector.logs import log
from connector.model import RequestError
from connector.redis import keys

IDLE_SECONDS = 24 * 3600
WINDOW_SECONDS = 600
TRIES_EACH = 10
TRIES_FOR_ALL_STRANGERS = 100


def sign_in(host: Host, password: str, address: str, browser: str | None) -> str:
    """Returns a new login's token, or raises a 401 or 429 `RequestError`.

    An address can be forged, so strangers also share one allowance. A browser that has signed in
    before has its own, which no guesser can spend.
    """
    known = browser is not None and _is_known(host, browser)
    counter = _digest(host, "tries", browser if known and browser else address)
    _spend_try(host, counter, TRIES_EACH)
    if not known:
        _spend_try(host, "strangers", TRIES_FOR_ALL_STRANGERS)
    if not hmac.compare_digest(password.strip().encode(), host.settings.admin_password.encode()):
        log("login.refused", "warning", address=address)
        raise RequestError(401, "wrong_password", "That is not the password.")
    token = secrets.token_urlsafe(32)
    host.store.commands(
        [("DEL", keys.LOGIN_TRIES + counter), ("SET", _key(host, token), 1, "EX", IDLE_SECONDS)]
    )
    log("login.accepted", address=address)
    return token


def is_signed_in(host: Host, token: str) -> bool:
    """Asking keeps the login alive."""
    return bool(host.store.command("EXPIRE", _key(host, token), IDLE_SECONDS))


def sign_out(host: Host, token: str) -> None:
    host.store.command("DEL", _key(host, token))


def mark_browser(host: Host) -> str:
    """What a browser keeps to show that it once knew the present password."""
    name = secrets.token_hex(16)
    return f"{name}.{_digest(host, 'browser', name)}"


def _is_known(host: Host, browser: str) -> bool:
    name, _, proof = browser.partition(".")
    return hmac.compare_digest(proof.encode(), _digest(host, "browser", name).encode())


def _spend_try(host: Host, counter: str, allowed: int) -> None:
    """Counted before the password is checked, so that parallel guesses gain nothing."""
    key = keys.LOGIN_TRIES + counter
    tries, seconds_left = host.store.commands([("INCR", key), ("TTL", key)])
    if seconds_left < 0:
        seconds_left = WINDOW_SECONDS
        host.store.command("EXPIRE", key, WINDOW_SECONDS)
    if tries > allowed:
        minutes = math.ceil(seconds_left / 60)
        wait = f"{minutes} minutes" if minutes > 1 else "a minute"
        raise RequestError(429, "throttled", f"Too many wrong passwords. Try again in {wait}.")


def _key(host: Host, token: str) -> str:
    return keys.LOGIN + _digest(host, "login", token)


def _digest(host: Host, purpose: str, value: str) -> str:
    """It covers the password, so a new password ends every login."""
    message = msgspec.json.encode([host.settings.admin_password, purpose, value])
    return hmac.new(host.settings.secret_key.encode(), message, "sha256").hexdigest()

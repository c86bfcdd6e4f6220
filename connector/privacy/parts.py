"""Finds the parts of a secret that are secret by themselves, since an echo may hold only one."""

import base64
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from connector.privacy.names import AUTH_SCHEME, is_sensitive, looks_like_key, words_of

URL = re.compile(
    r"[A-Za-z][\w+.-]{0,30}://(?:(?P<user>[^/?#\s]*)@)?+[^/?#\s]*+"
    r"(?P<path>[^?#\s]*+)(?:[?#](?P<query>\S*))?"
)
VERSION = re.compile(r"v\d[\d.]*(?:(?:alpha|beta)\d*)?|\d{1,4}(?:[.-]\d\d?){0,2}|oauth2")
BASE_ENDINGS = ("", "api", "rest", "graphql", "hook", "hooks", "webhook", "webhooks")
KEY_NAME = re.compile(r"(?:key|\bauth|\bsig|signature|\bpass|\bappid)$")
USER_AND_PASSWORD = re.compile(r"[^\s:]*:(\S{8,})")
SEPARATORS = re.compile(r"""[\s:;,"']+|\\n|=(?=[^=])""")
HOOK = re.compile(r"(?<![a-z])(?:web)?hooks?(?![a-z])", re.IGNORECASE)
LETTER_BESIDE_DIGIT = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")
LONG_CODE = 20  # An Azure function's `code` is a key, and a discount's is not.


class Parts(NamedTuple):
    everywhere: list[str]
    in_refusals: list[str]  # Too ordinary to be taken out of a result.


def secret_parts(secret: str) -> Parts:
    if URL.fullmatch(secret):
        return url_parts(secret)
    found = [secret]
    if scheme := AUTH_SCHEME.fullmatch(secret):
        found.append(scheme[1])
        if secret.lower().startswith("basic"):
            with suppress(ValueError):
                found += passwords(base64.b64decode(scheme[1], validate=True).decode())
    elif pair := USER_AND_PASSWORD.fullmatch(secret):
        found.append(pair[1])
    return Parts([*found, *filter(looks_like_key, SEPARATORS.split(secret))], [])


def url_parts(url: str) -> Parts:
    """Never the host, or a base such as `/api/v2`: ordinary links begin with those."""
    parts = Parts([], [])
    if not (found := URL.fullmatch(url)):
        return parts
    if found["user"]:
        parts.everywhere.extend(passwords(unquote(found["user"])))
    for pair in (found["query"] or "").split("&"):
        name, _, value = map(unquote, pair.partition("="))
        if names_a_key(name, value) or looks_like_key(value or name):
            parts.everywhere.append(value or name)
    path = unquote(found["path"]).rstrip("/")
    segments = path.split("/")
    keys = [segment for segment in segments if is_key_segment(segment)]
    parts.everywhere.extend(keys)
    if segments[-1].lower() in BASE_ENDINGS or VERSION.fullmatch(segments[-1]):
        return parts
    if keys or is_hook(url):
        parts.everywhere[:0] = [url, path]
    else:
        parts.in_refusals.append(path)
    if not segments[-1].isalpha():
        parts.in_refusals.append(segments[-1])
    return parts


def is_hook(url: str) -> bool:
    """Whoever knows a webhook's path can post to it."""
    return HOOK.search(url.partition("?")[0]) is not None


def is_key_segment(segment: str) -> bool:
    """Whether one level of a URL's path seems to be a key, and no word or version."""
    if VERSION.fullmatch(segment):
        return False
    jumbled = len(LETTER_BESIDE_DIGIT.findall(segment)) >= 2  # Unlike `clinic01`.
    return (jumbled and len(segment) >= 6) or looks_like_key(segment)


def names_a_key(name: str, value: str) -> bool:
    """Whether a pair in a URL's query is a credential."""
    if name.lower() == "code":
        return len(value) >= LONG_CODE
    return is_sensitive(name) or KEY_NAME.search(words_of(name)) is not None


def passwords(user_info: str) -> list[str]:
    """Some services take the key as the user's name, with no password or a dummy one."""
    user, _, password = user_info.partition(":")
    if len(password) <= 1:
        return [user]
    return [user_info, password, *filter(looks_like_key, [user])]

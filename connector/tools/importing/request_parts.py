"""Writes an HTTP request as a tool's `http`: its address, headers and fixed values."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote

from connector.privacy.names import words_of
from connector.privacy.parts import is_key_segment
from connector.tools.importing.credentials import (
    BLANK,
    as_secret,
    basic_login,
    is_credential,
    is_key_header,
)
from connector.tools.importing.draft import Drafting, literal, not_imported

ADDRESS = re.compile(
    r"(?:(?P<scheme>[A-Za-z][\w+.-]*)://)?(?:(?P<user>[^/?#]*)@)?(?P<host>[^/?#\s]+)"
    r"(?P<path>/[^?#]*)?(?:\?(?P<query>[^#]*))?(?:#.*)?",
    re.DOTALL,
)
# Whoever knows such an address can post to it. `/webhooks`, a list in some API, is not one.
CATCH_HOOK = re.compile(r"^hooks?\.|/(?:web)?hooks?(?:-test)?/.", re.IGNORECASE)
KEY_IN_PATH = 32  # Anything shorter is taken for a record's id.
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
HOST_WORDS = {"api", "www", "app", "rest", "services", "hook", "hooks", "com", "co", "org", "net"}
# A browser's own, and those that the host sets by itself.
NEEDLESS_HEADER = re.compile(
    r"sec-.*|accept-(?:encoding|language)|cache-control|connection|content-length|dnt|host"
    r"|idempotency-key|if-(?:none-match|modified-since)|origin|pragma|priority|referer|te"
    r"|upgrade-insecure-requests|authority|traceparent|baggage|sentry-trace"
)
CALL_VALUES = {
    "system__caller_id": "caller",
    "system__conversation_id": "call_id",
    "customer.number": "caller",
    "call.id": "call_id",
    "user_number": "caller",
    "caller": "caller",
    "call_id": "call_id",
}


class Address:
    def __init__(self, url: str, drafting: Drafting) -> None:
        found = ADDRESS.fullmatch(url.strip())
        if not found or (found["scheme"] or "http").lower() not in ("http", "https"):
            raise not_imported("The address must start with https:// or http://.")
        self.host, self.path = found["host"], found["path"] or ""
        self.origin = f"{(found['scheme'] or 'https').lower()}://{self.host}"
        self.query = parse_qsl(found["query"] or "", keep_blank_values=True)
        labels = [label for label in self.host.partition(":")[0].split(".") if label]
        named = [label for label in labels[:-1] if label.lower() not in HOST_WORDS]
        drafting.service = named[-1] if named and not named[-1].isdigit() else "api"
        self.login = basic_login(unquote(found["user"]), drafting) if found["user"] else None
        self.is_hook = bool(CATCH_HOOK.search(self.host + self.path)) and not BLANK.search(url)

    def template(self, drafting: Drafting, known: Mapping[str, str]) -> str:
        """Without the query. A blank becomes a parameter, unless `known` has its template."""
        if self.is_hook:
            return drafting.secret("hook", self.origin + self.path)
        origin = literal(self.origin)
        if BLANK.search(self.host):
            origin = "https://example.com"
            drafting.note(f"Write the real host in place of example.com. It was `{self.host}`.")
        levels = [_level(level, drafting, known) for level in self.path.split("/")]
        return origin + "/".join(levels)


def _level(text: str, drafting: Drafting, known: Mapping[str, str]) -> str:
    is_long = len(text) >= KEY_IN_PATH and not (UUID.fullmatch(text) or BLANK.search(text))
    if is_long and any(map(is_key_segment, text.split(":"))):  # A bot's token has a colon in it.
        return drafting.secret("key", unquote(text))
    text = re.sub(r"%7B([\w-]+)%7D", r"{\1}", text, flags=re.IGNORECASE)
    return with_blanks(re.sub(r"^:([A-Za-z_]\w*)$", r"{\1}", text), drafting, known)


def with_blanks(text: str, drafting: Drafting, known: Mapping[str, str]) -> str:
    """As a template, in which each blank such as `{id}`, `<id>` or `$ID` is filled in."""
    pieces, position = [], 0
    for blank in BLANK.finditer(text):
        name = blank[blank.lastindex or 0]
        if name in known:
            filled = known[name]
        elif name in CALL_VALUES:
            filled = f"{{{CALL_VALUES[name]}}}"
        elif is_credential(name, blank[0]):
            filled = drafting.secret(words_of(name), None)
        else:
            filled = f"{{{drafting.parameter(name.lower() if name.isupper() else name, {})}}}"
        pieces += [literal(text[position : blank.start()]), filled]
        position = blank.end()
    return "".join([*pieces, literal(text[position:])])


def fixed(name: str, value: Any, drafting: Drafting) -> Any:
    """A value that every request carries. A platform's `{{variable}}` is the call's variable."""
    if is_credential(name, value):
        return as_secret(name, str(value), drafting)
    if isinstance(value, dict):
        return {key: fixed(str(key), item, drafting) for key, item in value.items()}
    if isinstance(value, list):
        return [fixed(name, item, drafting) for item in value]
    if not isinstance(value, str):
        return value
    parts = re.split(r"\{\{\s*([A-Za-z_][\w.]*)\s*\}\}", value)
    return "".join(
        variable(part, drafting) if index % 2 else literal(part) for index, part in enumerate(parts)
    )


def variable(name: str, drafting: Drafting) -> str:
    if name.partition(".")[0] == "secrets":  # Pasted text must not choose where ours are sent.
        return drafting.secret(name.partition(".")[2] or "key", None)
    if name not in CALL_VALUES:
        drafting.note(f"`{name}` is read from the call's variables, so the platform must send it.")
    return f"{{{CALL_VALUES.get(name, name)}}}"


def headers_of(given: Mapping[str, str], drafting: Drafting) -> dict[str, str]:
    headers, left_out = {}, []
    for name, value in given.items():
        is_browsers = name.lower() == "user-agent" and value.startswith("Mozilla/")
        if is_browsers or NEEDLESS_HEADER.fullmatch(name.lower()):
            left_out.append(name)
        elif is_key_header(name, value):
            headers[name] = as_secret(name, value, drafting)
        elif (name.lower(), value) != ("accept", "*/*") and value:
            headers[name] = fixed("", value, drafting)
        if name.lower() == "cookie":
            drafting.note("A browser's cookie stops working when its login ends. Use an API key.")
    if left_out:
        drafting.note(f"Left out headers that a tool does not need: {', '.join(left_out)}.")
    return headers

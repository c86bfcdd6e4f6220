"""Reads a `curl` line. The values that it sends become the tool's parameters."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote

import msgspec

from connector.expressions.json_data import too_deep
from connector.outbound.forms import FORM, JSON
from connector.privacy.names import words_of
from connector.tools.importing.credentials import (
    BLANK,
    as_secret,
    basic_login,
    is_callers_secret,
    is_credential,
)
from connector.tools.importing.draft import Drafting, literal, not_imported
from connector.tools.importing.request_parts import UUID, Address, headers_of, with_blanks
from connector.tools.importing.shell import split_commands

START = re.compile(r"(?:(?:#|export |\w+=)[^\n]*\n\s*)*+(?:[$>%] +)?curl(?:\.exe)?\s", re.I)
SHORT = {"X": "request", "H": "header", "d": "data", "u": "user", "F": "form", "b": "cookie"}
SHORT |= {"A": "user-agent", "e": "referer", "G": "get", "I": "head", "T": "upload-file"}
SHORT |= {"k": "insecure", "x": "proxy", "E": "cert", "K": "config"}
SHORT |= dict.fromkeys("cDmowrUyYz", "output")  # Each takes a value, and changes no request.
DATA = ("data", "data-raw", "data-binary", "data-ascii", "data-urlencode", "json")
AS_HEADER = ("cookie", "user-agent", "referer")
UNSUPPORTED = ("proxy", "cert", "key", "cacert", "config", "aws-sigv4", "resolve", "upload-file")
TAKE_A_VALUE = {*DATA, *AS_HEADER, *UNSUPPORTED, "request", "header", "user", "url", "url-query"}
TAKE_A_VALUE |= {"form", "form-string", "oauth2-bearer", "output", "write-out", "max-time"}
TAKE_A_VALUE |= {"connect-timeout", "retry", "retry-delay", "max-redirs", "cookie-jar"}
TAKE_A_VALUE |= {"dump-header", "proto", "limit-rate", "proxy-user"}
UNSUPPORTED_FLAGS = ("insecure", "digest", "ntlm", "negotiate", "head")
VERBS = {"GET": "get", "POST": "create", "PUT": "update", "PATCH": "update", "DELETE": "delete"}
MOST_PARAMETERS = 30
SHAPES = {
    "email": r"[^@\s]+@[^@\s]+\.\w+",
    "phone": r"\+[1-9]\d{9,14}",
    "date": r"\d{4}-\d\d-\d\d",
    "datetime": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)",
}
TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
GRAPHQL = re.compile(r"\s*(?:\{|(?:query|mutation)\b[^{]*\{)")
XML_TEXT = re.compile(r"(<([\w:.-]+)(?:\s[^<>]*)?>)([^<>]+)(?=</)")


@dataclass(slots=True)
class Command:
    urls: list[str] = field(default_factory=list)
    method: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    data: list[str] = field(default_factory=list)
    query: list[str] = field(default_factory=list)
    user: str | None = None
    as_query: bool = False

    def header(self, name: str) -> str:
        return next((v for n, v in self.headers.items() if n.lower() == name), "")


def commands(text: str) -> list[list[str]]:
    lines = (words[words[0] in ("$", ">", "%") :] for words in split_commands(text))
    return [words[1:] for words in lines if words and words[0].lower() in ("curl", "curl.exe")]


def read(words: list[str], drafting: Drafting) -> None:
    command = _command(words, drafting)
    address = Address(_url(command.urls), drafting)
    sends_body = bool(command.data) and not command.as_query
    method = command.method or ("POST" if sends_body else "GET")
    if method not in VERBS:
        raise not_imported(f"A tool cannot send {method[:20]}. Use {', '.join(VERBS)}.")
    url = _with_last_id(address, drafting)
    pairs = "&".join(command.query + (command.data if command.as_query else []))
    query = _fields(address.query + parse_qsl(pairs, keep_blank_values=True), drafting)
    body = _body(command, drafting) if sends_body else None
    if body is not None and method == "GET":
        drafting.note("A GET cannot carry a body here, so this is a POST. Check that it may be.")
        method = "POST"
    drafting.name = _name(method, address, drafting)
    drafting.source["kind"] = "lookup" if method == "GET" else "action"
    if drafting.samples:
        drafting.note("Each value became a parameter. Write in those that never change.")
    if address.host == "hooks.zapier.com":
        drafting.source["zap"] = {"url": url}
        drafting.note("This is a Zap's hook. Send it a sample, and map its fields again.")
        return
    headers = headers_of(command.headers, drafting)
    if login := basic_login(command.user, drafting) if command.user else address.login:
        headers["Authorization"] = login
    if body is None and method in ("POST", "PUT", "PATCH") and drafting.parameters:
        body = {}  # Or the arguments would be sent as the body too.
    http = {"method": method, "url": url, "headers": headers or None, "query": query or None}
    drafting.source["http"] = {k: v for k, v in (http | {"body": body}).items() if v is not None}


def _options(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each by its long name. A word that belongs to no option is a `url`."""
    rest = iter(words)
    for word in rest:
        word = re.sub("^[–—](?=[A-Za-z]{2})", "--", word)  # Blogs turn hyphens into dashes.
        word = re.sub("^[–—]", "-", word)
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            yield name, value if equals or name not in TAKE_A_VALUE else next(rest, "")
        elif word.startswith("-"):
            for position, letter in enumerate(word[1:], 2):
                name = SHORT.get(letter, letter)
                if name in TAKE_A_VALUE:
                    yield name, word[position:] or next(rest, "")
                    break
                yield name, ""
        else:
            yield "url", word


def _command(words: list[str], drafting: Drafting) -> Command:
    command = Command()
    for option, value in _options(words):
        if option == "url":
            command.urls.append(value)
        elif option == "request":
            command.method = value.upper()
        elif option == "header":
            name, colon, text = value.partition(":")
            if colon and name.strip():
                command.headers[name.strip()] = text.strip()
        elif option in AS_HEADER:
            command.headers[option.title()] = value
        elif option == "oauth2-bearer":
            command.headers["Authorization"] = f"Bearer {value}"
        elif option == "user":
            command.user = value
        elif option == "get":
            command.as_query = True
        elif option == "url-query":
            command.query.append(_encoded(value))
        elif option in (*DATA, "form", "form-string"):
            _add_data(command, option, value, drafting)
        elif option in (*UNSUPPORTED, *UNSUPPORTED_FLAGS):
            drafting.note(f"Left out `--{option}`, which a tool cannot do.")
    return command


def _add_data(command: Command, option: str, value: str, drafting: Drafting) -> None:
    is_part = option.startswith("form")
    if (option != "data-raw" and value.startswith("@")) or (is_part and "=@" in value):
        drafting.note("Left out data that curl reads from a file. Paste the file's text instead.")
        command.method = command.method or "POST"
        return
    if is_part:
        drafting.note("The fields are sent as a plain form, not as multipart. Check that it works.")
        value = re.sub(r'="(.*)"$', r"=\1", value, flags=re.DOTALL)
        command.headers = {n: v for n, v in command.headers.items() if n.lower() != "content-type"}
    if option == "json" and not command.header("content-type"):
        command.headers["Content-Type"] = JSON
    command.data.append(_encoded(value) if is_part or option == "data-urlencode" else value)


def _encoded(pair: str) -> str:
    name, equals, value = pair.partition("=")
    return f"{name}={quote(value, safe='')}" if equals else quote(pair, safe="")


def _url(words: list[str]) -> str:
    """The value of an option that is not known here also looks like one."""
    whole = [word for word in words if "://" in word]
    likely = whole or [word for word in words if "." in word or "/" in word]
    if not likely:
        raise not_imported("The curl line has no address. Copy the whole line again.")
    return likely[0]


def _with_last_id(address: Address, drafting: Drafting) -> str:
    """In `/orders/1042`, the number is what a caller would give."""
    before, _, last = address.path.rpartition("/")
    things = before.rpartition("/")[2]
    is_id = re.fullmatch(r"[0-9]+|[a-z]+_(?=\w*\d)\w{6,30}", last, re.A) or UUID.fullmatch(last)
    if address.is_hook or not (is_id and things.isalpha()):
        return address.template(drafting, {})
    name = drafting.parameter(f"{things.removesuffix('s')}_id", {}, last)
    address.path = address.path.removesuffix(last)
    return f"{address.template(drafting, {})}{{{name}}}"


def _name(method: str, address: Address, drafting: Drafting) -> str:
    levels = [] if address.is_hook else address.path.removesuffix(".json").split("/")
    words = [level for level in levels if re.fullmatch(r"[A-Za-z][A-Za-z._-]{1,30}", level)]
    return f"{VERBS[method]} {words_of(words[-1] if words else drafting.service)}"


def _body(command: Command, drafting: Drafting) -> Any:
    text, content_type = "&".join(command.data), command.header("content-type").lower()
    # With no Content-Type, curl calls even JSON a form. Whoever wrote the line meant JSON.
    if "json" in content_type or (not content_type and text.lstrip().startswith(("{", "["))):
        return _value("body", _json(text), drafting)
    if FORM in content_type or not content_type:
        if not content_type:
            command.headers["Content-Type"] = FORM
        return _fields(parse_qsl(text, keep_blank_values=True), drafting)
    if "xml" not in content_type:
        raise not_imported(f"A body of type {content_type[:60]} cannot be imported. Use JSON.")
    drafting.note("The XML is sent as it is. Insert the tool's values into it.")

    def hide(found: re.Match[str]) -> str:
        value = html.unescape(re.sub(r"\\([{}])", r"\1", found[3])).strip()
        is_key = is_credential(found[2], value)
        return found[1] + as_secret(found[2], value, drafting) if is_key else found[0]

    return XML_TEXT.sub(hide, literal(text))


def _json(text: str) -> Any:
    try:
        data = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise not_imported(f"The body in the curl line cannot be read. {error}.") from None
    if too_deep(data, 20) or not isinstance(data, dict | list):
        raise not_imported("The body must be a JSON object or list, at most 20 levels deep.")
    return data


def _fields(pairs: list[tuple[str, str]], drafting: Drafting) -> dict[str, Any]:
    grouped: dict[str, list[str]] = {}
    for name, value in pairs:
        grouped.setdefault(name, []).append(value)
    return {
        name: _value(name, values if len(values) > 1 else values[0], drafting)
        for name, values in grouped.items()
    }


def _value(name: str, value: Any, drafting: Drafting) -> Any:
    """The template that stands for a value of the request."""
    if is_credential(name, value):
        return as_secret(name, str(value), drafting)
    if isinstance(value, dict):
        return {key: _value(key, item, drafting) for key, item in value.items()}
    is_full = len(drafting.parameters) >= MOST_PARAMETERS
    if isinstance(value, list):
        kinds = {TYPES.get(type(item)) for item in value}
        has_key = any(is_credential(name, item) for item in value)
        if is_full or has_key or len(kinds) != 1 or None in kinds:
            return [_value(name, item, drafting) for item in value]
        spec: dict[str, Any] = {"type": "list", "items": {"type": kinds.pop()}}
    elif is_callers_secret(name) and value is not None:
        return f"{{{drafting.parameter(name, {'type': 'string', 'sensitive': True})}}}"
    elif is_full or value in (None, "") or (name == "query" and GRAPHQL.match(str(value))):
        if is_full:
            drafting.note(f"Only the first {MOST_PARAMETERS} values became parameters.")
        return literal(value) if isinstance(value, str) else value
    elif isinstance(value, str) and BLANK.fullmatch(value):
        return with_blanks(f"<{words_of(name).replace(' ', '_') or 'value'}>", drafting, {})
    else:
        shapes = (kind for kind, shape in SHAPES.items() if re.fullmatch(shape, str(value)[:300]))
        spec = {"type": next(shapes, TYPES[type(value)])}
    return f"{{{drafting.parameter(name, spec, value)}}}"

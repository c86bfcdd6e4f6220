"""A URL template whose values can change neither its host nor its path level."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from connector.expressions.language import Expression, MissingVariable
from connector.expressions.templates import as_text
from connector.outbound.forms import form_encoded
from connector.tools.definition.errors import KeyPath
from connector.tools.definition.findings import Findings
from connector.tools.handlers.rendering import Renderer

Parts = tuple[str | Expression, ...]

SECRET = re.compile(r"secrets\.(\w+)")
LEVELS = re.compile(r"[/\\;]")  # Some servers decode these before they route.
EXAMPLE = "https://api.example.com/orders/{order_id}"


class UnsafeValue(Exception):
    """A value that cannot go where its placeholder is. The message names the placeholder."""


@dataclass(frozen=True, slots=True)
class Url:
    source: str
    start: Parts  # Scheme and host: only the builder's own text and secrets.
    segments: tuple[Parts, ...]
    pairs: tuple[Parts, ...]
    host: str | None

    def render(self, renderer: Renderer, query: Mapping[str, Any] | None = None) -> str:
        start = "".join(
            [part if isinstance(part, str) else renderer.piece(part) for part in self.start]
        )
        if self.segments:
            start = start.rstrip("/")
        url = "/".join([start, *[_segment(parts, renderer) for parts in self.segments]])
        pairs = [pair for parts in self.pairs if (pair := _pair(parts, renderer))]
        if query and (encoded := form_encoded(query)):
            pairs.append(encoded)
        return f"{url}{'&' if '?' in url else '?'}{'&'.join(pairs)}" if pairs else url


def _segment(parts: Parts, renderer: Renderer) -> str:
    pieces = []
    placeholder = None
    for part in parts:
        if isinstance(part, str):
            pieces.append(part)
        elif SECRET.fullmatch(part.source):
            pieces.append(quote(renderer.piece(part), safe="/:@"))
        else:
            value = renderer.value(part)
            if value is None or value == "":
                raise MissingVariable(part.source)
            pieces.append(quote(as_text(value), safe=""))
            placeholder = part.source
    segment = "".join(pieces)
    if placeholder:
        levels = LEVELS.split(unquote(unquote(segment)))
        if not any(levels) or any(level.strip() in (".", "..") for level in levels):
            raise UnsafeValue(placeholder)
    return segment


def _pair(parts: Parts, renderer: Renderer) -> str | None:
    match parts:
        case (str(key), Expression() as lone) if key.endswith("="):
            value = renderer.value(lone)
            return None if value is None else key + quote(as_text(value), safe="")
    return "".join(
        part if isinstance(part, str) else quote(renderer.piece(part), safe="") for part in parts
    )


def compile_url(source: str, path: KeyPath, findings: Findings, secrets: Mapping[str, str]) -> Url:
    known = len(findings.mistakes)
    parts = next(_split(findings.template(source, path).parts, "#"))
    address, *queries = _split(parts, "?")
    pieces = list(_split(address, "/"))
    has_scheme = bool(parts) and isinstance(parts[0], str) and "://" in parts[0]
    start = _joined(pieces[: 3 if has_scheme else 1], "/")
    host = None
    try:
        host = _host(start, secrets)
    except ValueError as problem:
        if len(findings.mistakes) == known:
            findings.add(path, str(problem))
    pairs = tuple(filter(None, _split(_joined(queries, "?"), "&")))
    return Url(source, start, tuple(pieces[3 if has_scheme else 1 :]), pairs, host)


def compile_path(source: str, path: KeyPath, findings: Findings, host: str) -> Url:
    """What follows a connection's address. It renders as nothing, or from a `/` or `?` on."""
    if re.match(r"(?:\w+:)?//", source):
        findings.add(path, "The connection has the address. Write only the path, such as /orders.")
    parts = next(_split(findings.template(source.removeprefix("/"), path).parts, "#"))
    address, *queries = _split(parts, "?")
    pairs = tuple(filter(None, _split(_joined(queries, "?"), "&")))
    segments = tuple(_split(address, "/")) if address or source.startswith("/") else ()
    return Url(source, (), segments, pairs, host)


def _host(start: Parts, secrets: Mapping[str, str]) -> str | None:
    """Raises ValueError with the mend."""
    text = ""
    for part in start:
        if isinstance(part, str):
            text += part
        elif not (secret := SECRET.fullmatch(part.source)):
            raise ValueError(
                f"A value cannot choose the host. Put {{{part.source}}} after a /, as {EXAMPLE}."
            )
        elif secrets.get(secret[1]):
            text += secrets[secret[1]]
        else:
            return None  # It is reported as a secret that is not set.
    host = None
    with suppress(ValueError):
        address = urlsplit(text)
        if address.scheme in ("http", "https") and address.port != 0:
            host = address.hostname
    if not host:
        raise ValueError(f"Write a whole URL with its host, such as {EXAMPLE}.")
    if " " in address.netloc:
        raise ValueError("A host's name has no spaces.")
    return host


def _split(parts: Parts, separator: str) -> Iterator[Parts]:
    group: list[str | Expression] = []
    for part in parts:
        first, *others = part.split(separator) if isinstance(part, str) else [part]
        group.append(first)
        for other in others:
            yield tuple(filter(None, group))
            group = [other]
    yield tuple(filter(None, group))


def _joined(groups: Sequence[Parts], separator: str) -> Parts:
    return tuple(part for group in groups for part in (separator, *group))[1:]

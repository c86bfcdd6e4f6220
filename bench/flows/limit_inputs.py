"""Input at and past each limit, with the tools that take it and what their upstream replies."""

import gzip
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from connector.platforms.vapi.wire import MAX_BATCH
from connector.settings import (
    KIB,
    MAX_ARGUMENT_BYTES,
    MAX_NESTING,
    MAX_REQUEST_BYTES,
    MAX_UPSTREAM_BYTES,
    MIB,
)
from webhooks.bodies import MOST_FORM_FIELDS, URLENCODED
from webhooks.console.refusals import LARGEST_FORM

FORM = {"Content-Type": URLENCODED}
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}
CHUNKED = {"Transfer-Encoding": "chunked"}
FORGED = {"X-Retell-Signature": f"v=1,d={'0' * 64}"}
EVENT_SECRET = "bench-event-secret"
ROOM = 2 * KIB  # For what surrounds the bulk of a body.
SUCCEEDED = "200 succeeded"
PAGE = {"description": "Text.", "type": "string"}


@dataclass(frozen=True, slots=True)
class Input:
    name: str
    request: str  # The method and the path.
    body: bytes
    expected: str  # The start of the HTTP status and `X-Connector-Status`, with a space between.
    sender: str = "agent"  # Or "api", "admin" or "stranger".
    headers: Mapping[str, str] = field(default_factory=dict)
    at_once: int = 1


def tools(upstream_url: str) -> dict[str, Any]:
    def fetching(**more: str) -> dict[str, Any]:
        http = {"method": "GET", "url": f"{upstream_url}/{{page}}", **more}
        return _lookup({"page": PAGE}, http=http, deadline=25)

    dates = {"description": "Days.", "type": "list", "items": {"type": "date"}}
    return {
        "take": _lookup({"value": {"description": "Anything.", "type": "object"}}, reply="Taken."),
        "note": _lookup({"text": PAGE}, reply="Noted."),
        "days": _lookup({"days": dates}, reply="Noted."),
        "fetch": fetching(),
        "pick": fetching(pick="[0].name"),
        "search": fetching(pick="[?id == `7`].name"),
    }


def replies() -> dict[str, bytes]:
    """What the upstream sends for each page, head and all."""
    record = {"id": 7, "name": "Dana Smith", "phone": "+12025550142", "tags": ["new", "web"]}
    records = _json(_many(record, MAX_UPSTREAM_BYTES))
    head = b"HTTP/1.1 200 OK\r\nConnection: close\r\n"
    return {
        "records": head + b"\r\n" + records,
        "text": head + b"\r\n" + b"Call 202 555 0142. " * (MAX_UPSTREAM_BYTES // 19),
        "over": head + b"\r\n" + records * 2,
        "packed": head + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(bytes(100 * MIB)),
        "crumbs": head + b"Transfer-Encoding: chunked\r\n\r\n" + _chunked(b"x" * (MIB // 2), 1),
        "loop": b"HTTP/1.1 302 Found\r\nConnection: close\r\nLocation: /loop\r\n\r\n",
    }


def inputs() -> Iterator[Input]:
    yield from _bodies()
    yield from _forms()
    yield from _arguments()
    yield from _definitions()
    for name, tool, page, expected in (
        ("5 MiB reply, with pick", "pick", "records", SUCCEEDED),
        ("5 MiB reply, with a filter", "search", "records", SUCCEEDED),
        ("5 MiB reply, cut to fit", "fetch", "records", SUCCEEDED),
        ("5 MiB reply of text", "fetch", "text", SUCCEEDED),
        ("10 MiB reply", "fetch", "over", "200 failed"),
        ("100 MiB reply, compressed", "fetch", "packed", "200 failed"),
        ("reply in 1-byte chunks", "fetch", "crumbs", SUCCEEDED),
        ("endless redirects", "fetch", "loop", "200 failed"),
    ):
        yield Input(name, f"POST /tools/{tool}", _json({"page": page}), expected)


def _bodies() -> Iterator[Input]:
    huge, full, note = b" " * (48 * MIB), b" " * MAX_REQUEST_BYTES, "POST /tools/note"
    for path in ("/tools/note", "/vapi/events", "/callbacks/x", "/api/v1/runs", "/console/logout"):
        yield Input(f"48 MiB, no token, {path}", f"POST {path}", huge, "401", "stranger", FORM)
    yield Input("48 MiB", note, huge, "413")
    yield Input("48 MiB, chunked", note, _chunked(huge, 64 * KIB), "413", headers=CHUNKED)
    yield Input("1-byte chunks", note, _chunked(b"x" * (MIB // 2), 1), "413", headers=CHUNKED)
    yield Input("10 MiB to the API", "POST /api/v1/runs", b"x" * len(full), "413", "api")
    retell = "POST /retell/tools/note"
    yield Input("60 of 10 MiB, wrongly signed", retell, full, "401", "stranger", FORGED, 60)
    words = _many({"word": "hello", "start": 1.25, "end": 1.5}, MAX_REQUEST_BYTES)
    call = {"call_id": "long", "transcript_with_tool_calls": [{"words": words}]}
    body = _json({"name": "note", "args": {"text": "a"}, "call": call})
    yield Input("10 MiB Retell tool call", retell, body, SUCCEEDED)
    batch = _json({"message": {"toolCallList": _many({"id": "t"}, MAX_REQUEST_BYTES)}})
    yield Input("10 MiB Vapi batch", "POST /vapi/tools", batch, "413")
    calls = [{"id": "t", "name": "note", "arguments": {"text": "a"}}]
    overridden = {"assistantOverrides": {"metadata": {"words": words}}}
    batch = _json({"message": {"toolCallList": calls, "call": overridden}})
    yield Input("10 MiB of Vapi metadata", "POST /vapi/tools", batch, SUCCEEDED)
    speech = "User: My number is 202 555 0142. "
    for name, part in (
        ("transcript", {"artifact": {"transcript": speech * ((len(full) - ROOM) // len(speech))}}),
        ("extracted fields", {"analysis": {"structuredData": {"words": words}}}),
    ):
        report = _json({"message": {"type": "end-of-call-report", "call": {"id": name}, **part}})
        secret = {"X-Vapi-Secret": EVENT_SECRET}
        yield Input(f"10 MiB event of {name}", "POST /vapi/events", report, "200", headers=secret)


def _forms() -> Iterator[Input]:
    note, escapes = "POST /tools/note", b"text=" + b"%41" * (MAX_ARGUMENT_BYTES - ROOM)
    fields = b"text=a" + b"".join(b"&f%d=1" % number for number in range(MOST_FORM_FIELDS - 1))
    yield Input("256 KiB form, all escaped", note, escapes, SUCCEEDED, headers=FORM)
    yield Input("form of 10,000 fields", note, fields, SUCCEEDED, headers=FORM)
    yield Input("10 MiB form of fields", note, b"a&" * (5 * MIB), "413", headers=FORM)
    part = b'--b\r\nContent-Disposition: form-data; name="text"%b\r\n\r\n%b\r\n'
    lines = part % (b'; filename="a"', b"a\r\n" * ((MAX_REQUEST_BYTES - ROOM) // 3))
    body = part % (b"", b"a") + lines + b"--b--\r\n"
    yield Input("10 MiB multipart file", note, body, SUCCEEDED, headers=MULTIPART)
    yield Input("100,000 parts", note, part % (b"", b"a") * 100_000, "413", headers=MULTIPART)
    typed = b"style=reply&name=long&description=" + b"a+b%2C" * ((LARGEST_FORM - ROOM) // 6)
    yield Input("2 MiB console form", "POST /console/new-tool", typed, "422", "admin", FORM)
    yield Input("4 MiB console form", "POST /console/new-tool", typed * 2, "413", "admin", FORM)
    yield Input("2 MiB sign-in", "POST /console/login", typed, "413", "stranger", FORM)


def _arguments() -> Iterator[Input]:
    take, items = "POST /tools/take", _many({"a": "202 555 0142"}, MAX_ARGUMENT_BYTES)
    yield Input("256 KiB of arguments", take, _json({"value": {"a": items}}), SUCCEEDED)
    yield Input("512 KiB of arguments", take, _json({"value": {"a": items * 2}}), "413")
    for levels, expected in ((MAX_NESTING, SUCCEEDED), (40_000, "400")):
        nested = b'{"value":' * 2 + b"[" * (levels - 2) + b"]" * (levels - 2) + b"}}"
        yield Input(f"{levels:,} levels", take, nested, expected)
    yield Input("100 KiB call id", take, _json({"call_id": "c" * 100 * KIB}), "400")
    long_date = _json({"days": ["the ninth of March " * 10_000]})
    yield Input("190 KB date", "POST /tools/days", long_date, "200 invalid")
    for size, expected in ((MAX_BATCH, "200"), (MAX_BATCH + 1, "413")):
        calls = []
        for number in range(size):
            days = [
                f"{day % 28 + 1} of Sept {2100 + number * 12 + day // 28}" for day in range(330)
            ]
            calls.append({"id": f"t{number}", "name": "days", "arguments": {"days": days}})
        batch = _json({"message": {"type": "tool-calls", "toolCallList": calls}})
        yield Input(f"Vapi batch of {size} date lists", "POST /vapi/tools", batch, expected)


def _definitions() -> Iterator[Input]:
    def choosing(count: int) -> dict[str, Any]:
        return _lookup({"a": PAGE | {"choices": list(map(str, range(count)))}}, reply="Noted.")

    def matching(length: int) -> dict[str, Any]:
        return _lookup({"a": PAGE | {"pattern": "(a|b)" * (length // 5)}}, reply="Noted.")

    def adding(length: int) -> dict[str, Any]:
        return _lookup({"a": PAGE}, reply="{a" + " or a" * (length // 5 - 1) + "}")

    for name, tool, expected in (
        ("tool of 2,000 values", choosing(1980), "200"),
        ("tool of 20,000 values", choosing(20_000), "413"),
        ("pattern of 1,000 characters", matching(1000), "200"),
        ("pattern of 100,000 characters", matching(100_000), "422"),
        ("expression of 4,000 characters", adding(4000), "200"),
        ("expression of 100,000 characters", adding(100_000), "422"),
    ):
        yield Input(name, "PUT /api/v1/tools/saved", _json(tool), expected, "api")
    yield Input("page of 200 runs", "GET /api/v1/runs?limit=200", b"", "200", "api")
    yield Input("page of 201 runs", "GET /api/v1/runs?limit=201", b"", "422", "api")


def _lookup(parameters: Mapping[str, Any], **more: Any) -> dict[str, Any]:
    return {"description": "A test of a limit.", "kind": "lookup", "parameters": parameters, **more}


def _json(value: object) -> bytes:
    return json.dumps(value).encode()


def _many(item: object, size: int) -> list[object]:
    """As many as nearly fill `size` bytes of JSON."""
    return [item] * ((size - ROOM) // len(_json([item])))


def _chunked(body: bytes, size: int) -> bytes:
    pieces = (body[start : start + size] for start in range(0, len(body), size))
    return b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces) + b"0\r\n\r\n"

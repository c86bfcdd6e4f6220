"""Reads one HTTP reply as its bytes arrive, within the size limit."""

import io

import httptools
from urllib3 import HTTPHeaderDict, HTTPResponse
from urllib3.exceptions import DecodeError

from connector.outbound.messages import Response
from connector.settings import KIB, MAX_UPSTREAM_BYTES, MIB

INCOMPLETE = "did not send a whole HTTP reply"
TOO_LARGE = f"sent a reply over {MAX_UPSTREAM_BYTES // MIB} MiB. Ask it for less"
MOST_HEAD_BYTES = 256 * KIB


class BadReply(Exception):
    def __init__(self, problem: str, *, transient: bool = False) -> None:
        super().__init__(problem)
        self.transient = transient


class ReplyReader:
    """The `on_` methods are httptools' callbacks."""

    def __init__(self, head_only: bool) -> None:
        self.response: Response | None = None
        self.keep_alive = False
        self._head_only = head_only
        self._parser: httptools.HttpResponseParser | None = httptools.HttpResponseParser(self)
        # Browsers and curl put up with bare line feeds, so real servers get away with them.
        self._parser.set_dangerous_leniencies(lenient_optional_cr_before_lf=True)
        self._headers = HTTPHeaderDict()
        self._body = bytearray()
        self._status = 0
        self._received = 0
        self._complete = False

    def feed(self, data: bytes) -> None:
        """Takes what the socket gave; nothing means that it was closed."""
        assert self._parser
        self._received += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            if not self._complete:
                raise BadReply(INCOMPLETE, transient=True) from None
            self.keep_alive = False
        if self._is_too_large():
            raise BadReply(TOO_LARGE)
        if not data and not self._ends_at_close():
            raise BadReply(INCOMPLETE, transient=True)
        if self._complete or not data:
            self._parser = None  # It refers back to this reader.
            self.response = Response(self._status, self._headers, self._decoded())

    def on_message_begin(self) -> None:
        if self._complete:
            raise ValueError  # A second reply to one request.

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.add(name.decode("latin-1"), value.decode("latin-1"))

    def on_headers_complete(self) -> None:
        assert self._parser
        if (status := self._parser.get_status_code()) < 200:
            self._headers.clear()  # An interim reply; the real one follows.
            return
        self._status, self._complete = status, self._head_only

    def on_body(self, data: bytes) -> None:
        self._body += data

    def on_message_complete(self) -> None:
        if self._status and self._parser:
            self._complete, self.keep_alive = True, self._parser.should_keep_alive()

    def _is_too_large(self) -> bool:
        if not self._status:
            return self._received > MOST_HEAD_BYTES
        announced = 0 if self._complete else int(self._headers.get("Content-Length", 0))
        return max(announced, len(self._body), self._received // 2) > MAX_UPSTREAM_BYTES

    def _ends_at_close(self) -> bool:
        framed = "Content-Length" in self._headers or "Transfer-Encoding" in self._headers
        return bool(self._status) and not framed

    def _decoded(self) -> bytes:
        if not self._body or "Content-Encoding" not in self._headers:
            return bytes(self._body)
        encoding = {"Content-Encoding": self._headers["Content-Encoding"]}
        packed = HTTPResponse(io.BytesIO(self._body), encoding, preload_content=False)
        try:
            body = packed.read(MAX_UPSTREAM_BYTES + 1)
        except DecodeError:
            raise BadReply("sent a reply that could not be decompressed") from None
        if len(body) > MAX_UPSTREAM_BYTES:
            raise BadReply(TOO_LARGE)
        return body

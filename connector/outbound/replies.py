"""Holds a reply to the size limits, and refuses one that is cut short or cannot be decoded."""

import gzip
import http.client
import io
import socket
import zlib
from typing import Any

from urllib3 import HTTPResponse
from urllib3.exceptions import DecodeError
from urllib3.util.response import assert_header_parsing

from connector.outbound.pausing import let_others_run
from connector.settings import KIB, MAX_UPSTREAM_BYTES, MIB

TOO_LARGE = f"sent a reply over {MAX_UPSTREAM_BYTES // MIB} MiB. Ask it for less"
UNDECODABLE = "sent a reply that could not be decompressed"
MOST_HEAD_BYTES = 256 * KIB
MOST_WIRE_BYTES = 2 * MAX_UPSTREAM_BYTES  # With the framing of chunks.
PIECE_BYTES = 32 * KIB
# The last three are wrong, but servers send them with a body that is not compressed.
ENCODINGS = {*HTTPResponse.CONTENT_DECODERS, "", "identity", "none", "utf-8", "binary"}


class BadReply(Exception):
    """Another attempt would get the same."""


class _Metered(io.RawIOBase):
    def __init__(self, stream: socket.SocketIO) -> None:
        self.limit = MOST_HEAD_BYTES
        self.ended = False
        self._stream = stream
        self._count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._count > PIECE_BYTES:
            let_others_run()  # A sender that is always ready would starve the others.
        size = self._stream.readinto(buffer) or 0
        self._count += size
        self.ended = not size
        if self._count > self.limit:
            raise BadReply(TOO_LARGE)
        return size

    def close(self) -> None:
        self._stream.close()
        super().close()


class StrictReply(http.client.HTTPResponse):
    """The standard one takes a broken head, or an interim reply, for the whole answer."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._metered = _Metered(self.fp.detach())  # type: ignore[arg-type]
        self.fp = io.BufferedReader(self._metered)

    def begin(self) -> None:
        super().begin()
        while self.status < 200:
            self.headers = None  # type: ignore[assignment]  # Or `begin` would do nothing.
            super().begin()
        assert_header_parsing(self.msg)  # urllib3 would only log it, with the whole URL.
        unframed = self.length is None and not self.chunked
        if self._metered.ended or (unframed and "Content-Length" in self.msg):
            raise http.client.HTTPException
        self._metered.limit = MOST_WIRE_BYTES


def read_body(reply: HTTPResponse) -> bytes:
    if (reply.length_remaining or 0) > MAX_UPSTREAM_BYTES:
        raise BadReply(TOO_LARGE)
    encodings = reply.headers.get("Content-Encoding", "").lower().replace(" ", "").split(",")
    if encodings == [""] and reply.length_remaining is not None:
        return reply.read()
    # urllib3 would take a part of a gzip stream for the whole.
    reply.decode_content = encodings != ["gzip"]
    source = reply if reply.decode_content else gzip.GzipFile(fileobj=reply, mode="rb")
    body = io.BytesIO()
    try:
        while piece := source.read(PIECE_BYTES):
            if not ENCODINGS.issuperset(encodings):
                raise BadReply(f"{UNDECODABLE}. Ask it for gzip, or for no compression")
            body.write(piece)
            if body.tell() > MAX_UPSTREAM_BYTES:
                raise BadReply(TOO_LARGE)
    except (DecodeError, EOFError, gzip.BadGzipFile, zlib.error):
        raise BadReply(UNDECODABLE) from None
    return body.getvalue()

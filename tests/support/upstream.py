"""A loopback HTTP server that stands in for someone else's system, and logs what it is sent."""

import contextlib
import json
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Received:
    method: str
    target: str
    headers: Message
    body: bytes
    at: float = field(default_factory=time.monotonic)

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return parse_qs(urlsplit(self.target).query, keep_blank_values=True)

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Respond:
    """Bytes and text are sent as they are, anything else as JSON."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    gate: threading.Event | None = None  # Holds the reply until it is set.
    drop: bool = False  # Closes the connection without a reply.


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        length = int(self.headers.get("Content-Length") or 0)
        body = self.rfile.read(length)
        if len(body) < length:  # Its sender was killed, and no real server would act on it.
            self.close_connection = True
            return
        reply = self.server.reply_to(Received(self.command, self.path, self.headers, body))
        time.sleep(reply.delay)
        if reply.gate:
            reply.gate.wait(60)
        if reply.drop:
            self.close_connection = True
            return
        content, content_type = reply.body, "text/plain; charset=utf-8"
        if not isinstance(content, bytes | str):
            content, content_type = json.dumps(content), "application/json"
        content = content.encode() if isinstance(content, str) else content
        headers = {"Content-Type": content_type, "Content-Length": len(content), **reply.headers}
        with contextlib.suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *args):
        pass


class Upstream(ThreadingHTTPServer):
    request_queue_size = 4096

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.log = []
        self.routes = {}
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def on(self, path, *replies):
        """Answer paths that start with `path`. The last reply repeats.

        A reply is a `Respond`, a body, or a function from the request to either.
        """
        self.routes[path] = list(replies)

    def received(self, path=""):
        return [request for request in self.log if request.path.startswith(path)]

    def reply_to(self, request):
        self.log.append(request)
        matches = [path for path in list(self.routes) if request.path.startswith(path)]
        if not matches:
            return Respond({"error": "no such route"}, 404)
        replies = self.routes[max(matches, key=len)]
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        reply = reply(request) if callable(reply) else reply
        return reply if isinstance(reply, Respond) else Respond(reply)

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()

"""A CRM and a Google calendar on loopback, with OAuth, TLS and the delays of a distant service."""

import secrets
import socket
import ssl
import sys
import threading
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import msgspec

from bench.call.business import BUSY_HOURS, CLIENT_ID, CLIENT_SECRET, DAYS_AHEAD, Services, at_hour
from bench.processes import Site, free_port, listens

REQUEST_SECONDS = 0.15
CONNECTION_SECONDS = 0.1  # TCP's and TLS's round trips, to a service 50 ms away.
IDLE_SECONDS = 60

Event = dict[str, Any]


class Entry(msgspec.Struct):
    """A line of the log. Times are `time.monotonic()`, which all processes share."""

    method: str
    path: str
    query: dict[str, str]
    body: str
    status: int
    received: float
    answered: float
    connected: float | None  # Only for the first request on its connection.


def start_stand_ins(site: Site) -> Services:
    import trustme

    authority = trustme.CA()
    trusted, key, log = (site.folder / name for name in ("ca.pem", "key.pem", "requests.jsonl"))
    authority.cert_pem.write_to_path(trusted)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key)
    ports = free_port(), free_port()
    process = site.start(
        "stand-ins", [sys.executable, "-m", __name__, key, log, *map(str, ports)], {}
    )
    process.wait_until("the stand-ins", lambda: all(map(listens, ports)))
    crm_url, calendar_url = (f"https://127.0.0.1:{port}" for port in ports)
    return Services(crm_url, calendar_url, trusted, log)


def read_log(services: Services, since: float) -> list[Entry]:
    entries = msgspec.json.Decoder(Entry).decode_lines(services.log.read_bytes())
    return [entry for entry in entries if entry.received >= since]


def span_of(event: Event) -> tuple[datetime, datetime]:
    start, end = (datetime.fromisoformat(event[edge]["dateTime"]) for edge in ("start", "end"))
    return start, end


class Service(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, port: int, key: Path, log: Path) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.tls.load_cert_chain(key)
        self.log = log.open("ab", buffering=0)
        self.token = secrets.token_hex(16)
        self.calendars: dict[str, list[Event]] = defaultdict(_standing_events)

    def answer(self, method: str, path: str, query: dict[str, str], body: str) -> Any:
        """Like Google, it accepts events that overlap. None is a 404."""
        phone = query.get("phone", "").removeprefix("+")
        match method, path.split("/")[1:]:
            case "GET", ["customers"]:
                return {"id": f"C{phone[::-1]}", "name": f"Customer {phone}"}
            case "GET", ["customers", customer, "invoices"]:
                return {"invoice": f"Invoice {customer[:0:-1]}"}
            case "GET", ["tickets"]:
                return {"ticket": f"Ticket {phone}"}
            case "GET", ["calendars", calendar, "events"]:
                return {"kind": "calendar#events", "items": self._listed(calendar, query)}
            case "POST", ["calendars", calendar, "events"]:
                event = {"id": secrets.token_hex(16)} | msgspec.json.decode(body)
                self.calendars[calendar].append(event)
                return event
        return None

    def _listed(self, calendar: str, query: dict[str, str]) -> list[Event]:
        first = datetime.fromisoformat(query["timeMin"])
        last = datetime.fromisoformat(query.get("timeMax", "9999-01-01T00:00Z"))
        name, _, value = query.get("privateExtendedProperty", "").partition("=")
        return [
            event
            for event in self.calendars[calendar]
            if (span := span_of(event))[0] < last and first < span[1]
            if not name or event.get("extendedProperties", {}).get("private", {}).get(name) == value
        ]


class Handler(BaseHTTPRequestHandler):
    server: Service
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = IDLE_SECONDS

    def setup(self) -> None:
        self.connected: float | None = time.monotonic()
        time.sleep(CONNECTION_SECONDS)
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def finish(self) -> None:
        super().finish()
        self.request.close()

    def do_GET(self) -> None:
        received, target = time.monotonic(), urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        request = self.command, unquote(target.path), dict(parse_qsl(target.query)), body
        status, data = self._authorized_answer(*request)
        content = msgspec.json.encode(data)
        time.sleep(max(0, received + REQUEST_SECONDS - time.monotonic()))
        entry = Entry(*request, status, received, time.monotonic(), self.connected)
        self.server.log.write(msgspec.json.encode(entry) + b"\n")
        self.connected = None
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_POST(self) -> None:
        self.do_GET()

    def _authorized_answer(
        self, method: str, path: str, query: dict[str, str], body: str
    ) -> tuple[int, Any]:
        token = self.server.token
        if path == "/token":
            form = dict(parse_qsl(body))
            if (form.get("client_id"), form.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
                return 401, {"error": "invalid_client"}
            return 200, {"access_token": token, "token_type": "Bearer", "expires_in": 3600}
        if self.headers.get("Authorization") != f"Bearer {token}":
            return 401, {"error": "invalid_token"}
        data = self.server.answer(method, path, query, body)
        return (200, data) if data else (404, {"error": "not_found"})


def _standing_events() -> list[Event]:
    days = (datetime.now(UTC).date() + timedelta(ahead) for ahead in range(DAYS_AHEAD))
    return [
        {
            "id": f"busy{day:%Y%m%d}{hour}",
            "start": {"dateTime": at_hour(day, hour).isoformat()},
            "end": {"dateTime": at_hour(day, hour + 1).isoformat()},
        }
        for day in days
        for hour in BUSY_HOURS
    ]


if __name__ == "__main__":
    for number in sys.argv[3:]:
        service = Service(int(number), Path(sys.argv[1]), Path(sys.argv[2]))
        threading.Thread(target=service.serve_forever).start()

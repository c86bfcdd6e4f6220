"""What the vendor mocks share: their calls, routing, and the record of broken contracts."""

import hashlib
import hmac
import json
import re
import time
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import unquote

from werkzeug.datastructures import Headers

from connector.platforms.base import Inbound
from tests.support.upstream import Respond, Upstream

AGENT_ID = "5b0c7e0e-58a1-4c5d-9d53-0d6f3f0e7a11"
AGENTS = {AGENT_ID: "Front desk", "9f3d2c1b-7e6a-4b59-8c47-1a2b3c4d5e6f": "After hours"}
CALLER = "+12025550142"
OUR_NUMBER = "+12025550100"
NUMBER_ID = "0e1f2a3b-4c5d-4e6f-8a7b-9c0d1e2f3a4b"
TURNS = (("agent", "Hello."), ("user", "Hi, it's Zoë."))
RECORDING = "https://recordings.example.com/call.wav"


@dataclass
class Sent:
    """A request from a vendor to the host."""

    path: str
    headers: dict
    body: bytes

    @property
    def inbound(self):
        return Inbound(Headers(self.headers), self.body)


@dataclass
class MockCall:
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    agent_id: str = AGENT_ID
    outbound: bool = False
    person: str = CALLER
    our_number: str = OUR_NUMBER
    variables: dict = field(default_factory=dict)
    metadata: dict = field(default_factory=dict)
    started: float | None = None
    ended: float | None = None
    outcome: str | None = None
    summary: str | None = None
    extracted: dict = field(default_factory=dict)
    outputs: dict = field(default_factory=dict)  # Vapi's structured outputs.
    turns: tuple = ()

    def answer(self):
        self.started = self.started or int(time.time()) - 60
        return self

    def finish(self, outcome="completed", *, summary="They booked.", extracted=None):
        """`outcome` is completed, voicemail, no_answer, busy or failed."""
        self.outcome, self.ended = outcome, int(time.time())
        if outcome in ("completed", "voicemail"):
            self.answer()
            self.summary, self.extracted, self.turns = summary, extracted or {}, TURNS
        return self


@dataclass
class Pushed:
    call_id: str
    text: str
    respond: bool = True


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat() if seconds else None


def encode(body):
    """With odd spacing and raw UTF-8, which a signature check must not tidy."""
    return json.dumps(body, ensure_ascii=False, separators=(" , ", ":  ")).encode()


def digest(secret, signed):
    return hmac.new(secret.encode(), signed, hashlib.sha256).hexdigest()


def present(**fields):
    return {name: value for name, value in fields.items() if value is not None}


def route(method, pattern):
    def mark(handler):
        handler.route = (method, re.compile(pattern.replace("{}", "([^/]+)")))
        return handler

    return mark


class Vendor(Upstream):
    name = ""
    key_header = ("Authorization", "Bearer {}")

    def __init__(self):
        super().__init__()
        self.api_key = f"{self.name}-api-key"
        self.secret = f"{self.name}-webhook-secret"
        self.calls = {}
        self.dialled = []
        self.pushed = []
        self.hung_up = []
        self.faults = []  # Requests that broke the vendor's contract.
        self.scripted = []
        self.on("/", self.serve_api)

    def __exit__(self, *details):
        super().__exit__(*details)
        assert not self.faults, self.faults

    def add_call(self, **fields):
        """A call in progress that the host did not dial."""
        call = MockCall(**fields).answer()
        self.calls[call.id] = call
        return call

    def start_call(self, **fields):
        call = MockCall(outbound=True, **fields)
        self.calls[call.id] = call
        self.dialled.append(call)
        return call

    def fail_next(self, path, reply, *, after_doing_it=False):
        """Give `reply` to the next request whose path holds `path`."""
        self.scripted.append((path, reply, after_doing_it))

    def is_live(self, call_id):
        """A call that the mock was never told of counts as live, as one seen in a tool call is."""
        return call_id not in self.calls or not self.calls[call_id].ended

    def serve_api(self, request):
        for entry in self.scripted:
            path, reply, after_doing_it = entry
            if path in request.path:
                self.scripted.remove(entry)
                if after_doing_it:
                    self.dispatch(request)
                return reply
        return self.dispatch(request)

    def dispatch(self, request):
        if not self.is_authorised(request):
            return Respond({"detail": "Invalid API key."}, 401)
        for handler in vars(type(self)).values():
            method, pattern = getattr(handler, "route", (None, None))
            if method == request.method and (found := pattern.fullmatch(request.path)):
                try:
                    return handler(self, request, *map(unquote, found.groups()))
                except Exception as error:
                    return self.fault(request, repr(error))
        return self.fault(request, "no such endpoint")

    def fault(self, request, why):
        self.faults.append(f"{request.method} {request.target}: {why}")
        return Respond({"detail": why}, 400)

    def is_authorised(self, request):
        name, form = self.key_header
        return request.headers.get(name) == form.format(self.api_key)

    def tool_call(self, tool, arguments, *, token, call_id="call-1", caller=CALLER, variables=None):
        """A tool call as the exported set-up sends it. This is the plain form."""
        headers = present(**{"X-Call-Id": call_id, "X-Caller": caller})
        body = {**arguments, **present(variables=variables)}
        return self.sent(self.tool_path(tool), body, token, headers)

    def tool_path(self, tool):
        return f"/{self.name}/tools/{tool}"

    def sent(self, path, body, token=None, headers=None):
        bearer = {"Authorization": f"Bearer {token}"} if token else {}
        headers = {"Content-Type": "application/json", **bearer, **(headers or {})}
        return Sent(path, headers, encode(body))

    def told(self, reply):
        """The text that the model gets from a reply's JSON."""
        return reply["result"]

    def event(self, body, *, at=None, secret=None):
        """Any body, authenticated as the vendor does it. `at` is a Unix time."""
        sent = self.sent(f"/{self.name}/events", body)
        sent.headers |= self.event_headers(sent.body, at or time.time(), secret or self.secret)
        return sent

    def event_headers(self, body, at, secret):
        return {"Authorization": f"Bearer {secret}"}

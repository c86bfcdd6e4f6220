"""A web process reads no body that it will refuse. These would notice a change in gunicorn."""

import contextlib
import http.client
import json
import socket

import pytest
import requests

from connector.settings import MAX_REQUEST_BYTES, MIB
from tests.support.deployment import API_KEY, TOOL_TOKEN, Deployment

TOOLS = """
tools:
  greet:
    description: Greet someone.
    kind: lookup
    parameters: {name: {description: Who.}}
    reply: Hello {name}.
"""
TOKEN = {"Authorization": f"Bearer {TOOL_TOKEN}"}
KEY = {"Authorization": f"Bearer {API_KEY}"}
SIGNED = {"X-Retell-Signature": f"v=1,d={'0' * 64}"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}
CHUNKED = {"Transfer-Encoding": "chunked"}
PIECE = b"x" * 65536


@pytest.fixture(scope="module")
def web():
    secrets = {f"{name}_WEBHOOK_SECRET": "a-secret" for name in ("RETELL", "VAPI", "ELEVENLABS")}
    with Deployment({"tools.yaml": TOOLS}, secrets, workers=0) as deployment:
        yield deployment


@contextlib.contextmanager
def posting(web, path, headers):
    with socket.create_connection(("127.0.0.1", web.port), timeout=10) as connection:
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        connection.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{lines}\r\n".encode())
        yield connection


def reply_on(connection):
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    reply.read()
    return reply.status, reply.headers["Connection"]


@pytest.mark.parametrize("framing", [{"Content-Length": MIB, **FORM}, CHUNKED | MULTIPART])
@pytest.mark.parametrize(
    "path",
    [
        *("/tools/greet", "/stream/tools/greet", "/vapi/tools", "/retell/tools/greet"),
        *("/vapi/events", "/retell/events", "/elevenlabs/events", "/cmnd/run-cmnd-tool"),
        *("/callbacks/wrong", "/api/v1/runs", "/console/logout"),
    ],
)
def test_a_request_with_no_token_is_refused_before_its_body_comes(web, path, framing):
    with posting(web, path, framing) as connection:
        assert reply_on(connection) == (401, "close")


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/tools/greet", TOKEN),
        ("/tools/greet", TOKEN | MULTIPART),
        ("/retell/events", SIGNED),
        ("/api/v1/runs", KEY | FORM),
        ("/console/login", FORM),
    ],
)
@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversize_body_is_refused_and_not_drained(web, path, headers, chunked):
    framing = CHUNKED if chunked else {"Content-Length": 1000 * len(PIECE)}
    with posting(web, path, headers | framing) as connection:
        with pytest.raises(ConnectionError):
            for _ in range(1000):
                connection.sendall(b"10000\r\n%b\r\n" % PIECE if chunked else PIECE)
        assert reply_on(connection) == (413, "close")


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_at_the_limit_is_read_whole_and_keeps_its_connection(web, chunked):
    body = b'{"name": "Ada"}'.rjust(MAX_REQUEST_BYTES)
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", web.port)) as connection:
        for _ in range(2):
            connection.request("POST", "/tools/greet", iter([body]) if chunked else body, TOKEN)
            reply = connection.getresponse()
            assert (b"Hello Ada." in reply.read(), reply.will_close) == (True, False)


def test_a_small_refused_body_keeps_its_connection(web):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", web.port)) as connection:
        for headers, status in (({}, 401), (TOKEN, 200)):
            connection.request("POST", "/tools/greet", json.dumps({"name": "Ada"}), headers)
            reply = connection.getresponse()
            assert (reply.status, reply.will_close, bool(reply.read())) == (status, False, True)


@pytest.mark.parametrize(
    ("framing", "body"),
    [({"Content-Length": 99}, b"name=Ada"), (CHUNKED, b"8\r\nname=Ada\r\n"), (CHUNKED, b"z\r\n")],
)
def test_part_of_a_body_is_not_taken_for_the_whole(web, framing, body):
    with posting(web, "/tools/greet", TOKEN | FORM | framing) as connection:
        connection.sendall(body)
        connection.shutdown(socket.SHUT_WR)
        assert reply_on(connection)[0] == 400


def test_a_form_may_carry_a_file_but_not_endless_fields(web):
    url = f"{web.url}/tools/greet"
    sent = requests.post(url, {"name": "Ada"}, files={"file": bytes(MIB)}, headers=TOKEN)
    assert "Hello Ada." in sent.text
    assert requests.post(url, b"name=Ada" + b"&" * 20_000, headers=TOKEN | FORM).status_code == 413

"""The HTTP client, against loopback servers."""

import contextlib
import gzip
import socket
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
import trustme

from connector.outbound import adapter
from connector.outbound.client import Client, OutboundError, Response
from connector.settings import MAX_UPSTREAM_BYTES
from tests.support.upstream import Respond, Upstream

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


@pytest.fixture
def client():
    with contextlib.closing(Client(["127.0.0.1"])) as opened:
        yield opened


def failure(client, url, method="POST", timeout=5, **options):
    with pytest.raises(OutboundError) as raised:
        client.send(method, f"{url}/s3cret?key=s3cret", timeout=timeout, **options)
    assert "s3cret" not in str(raised.value)
    return raised.value


@contextlib.contextmanager
def raw_server(reply):
    """Calls `reply(connection)` for each request. Gives the URL and the accepted connections."""
    accepted = []

    def serve(connection):
        with connection, contextlib.suppress(OSError):
            while connection.recv(65536):
                reply(connection)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                accepted.append(listener.accept()[0])
                threading.Thread(target=serve, args=(accepted[-1],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", accepted


def test_sends_what_it_is_given_and_keeps_no_cookies(client, upstream):
    upstream.on("/", Respond({"a": "é"}, 201, {"Set-Cookie": "a=b"}))
    url = upstream.url.replace("//", "//me:p%40ss@") + "/a%2Fb c?q=é"
    headers = {"X-Name": "語", "content-length": "1"}
    for _ in range(2):
        response = client.send("post", url, headers=headers, body=b"hello", timeout=5)
    assert (response.status, response.ok, response.data) == (201, True, {"a": "é"})
    assert response.headers["content-TYPE"] == "application/json"
    request = upstream.log[1]
    assert (request.target, request.body) == ("/a%2Fb%20c?q=%C3%A9", b"hello")
    assert request.headers["X-Name"].encode("latin-1").decode() == "語"
    assert request.headers["Authorization"] == "Basic bWU6cEBzcw=="
    assert "Cookie" not in request.headers


@pytest.mark.parametrize(
    ("body", "data"), [(b" ", None), (b"Accepted", "Accepted"), (b"\xef\xbb\xbf[0]", [0])]
)
def test_data_is_json_else_text_else_nothing(body, data):
    assert Response(200, {}, body).data == data


def test_retry_after_is_seconds_or_a_date():
    def wait(value):
        return Response(429, {"retry-after": value}).retry_after

    assert [wait(value) for value in ("7", "soon", "nan", "-1", "")] == [7, None, None, None, None]
    assert wait(formatdate(time.time() + 600, usegmt=True)) == pytest.approx(600, abs=30)
    assert wait(formatdate(0, usegmt=True)) == 0


def test_a_refused_connection_was_never_sent(client):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        error = failure(client, f"http://127.0.0.1:{unused.getsockname()[1]}")
    assert (error.sent, error.transient) == (False, True)


def test_a_name_that_does_not_resolve_in_time_was_never_sent(client, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: release.wait(30) and [])
    error = failure(client, "http://slow.invalid", timeout=0.05)
    release.set()
    assert (error.sent, "took too long" in str(error)) == (False, True)


@pytest.mark.parametrize("url", ["ftp://127.0.0.1", "nothing", "http://", "http://[x"])
def test_a_bad_url_was_never_sent(client, url):
    error = failure(client, url)
    assert (error.sent, error.transient) == (False, False)
    with pytest.raises(OutboundError):
        client.check_url(url)


@pytest.mark.parametrize("headers", [{"A": "s3cret\r\nB: c"}, {"A b": "c"}])
def test_a_bad_header_was_never_sent(client, upstream, headers):
    assert not failure(client, upstream.url, headers=headers).sent
    assert not upstream.log


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_dropped_request_may_have_arrived_and_is_not_retried(client, upstream, method):
    upstream.on("/", "warm", Respond(drop=True))
    client.send(method, upstream.url, timeout=5)
    error = failure(client, upstream.url, method)
    assert (error.sent, error.transient, len(upstream.log)) == (True, True, 2)


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nA: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_the_timeout_bounds_a_dripping_head_or_body(client, start):
    def drip(connection):
        connection.sendall(start)
        for _ in range(1000):
            connection.sendall(b"x")
            time.sleep(0.01)
        connection.close()

    with raw_server(drip) as (url, _):
        error = failure(client, url, timeout=0.2)
    assert (error.sent, "in time" in str(error)) == (True, True)


def test_a_truncated_reply_is_not_taken_for_a_whole_one(client):
    def truncate(connection):
        connection.sendall(OK[:-1])
        connection.close()

    with raw_server(truncate) as (url, _):
        assert "whole" in str(failure(client, url))


def test_a_malformed_reply_is_refused_without_quoting_the_url(client, caplog):
    reply = OK.replace(b"\r\n\r\n", b"\r\nmalformed\r\n\r\n")
    with raw_server(lambda connection: connection.sendall(reply)) as (url, _):
        error = failure(client, f"{url}/s3cret")
    assert error.sent
    assert "s3cret" not in caplog.text + str(error)


def test_a_reply_to_head_has_no_body(client):
    with raw_server(lambda connection: connection.sendall(OK[:-2])) as (url, _):
        assert [client.send("HEAD", url, timeout=5).body for _ in range(2)] == [b"", b""]


def test_a_reply_declared_too_large_is_refused_unread(client):
    head = b"HTTP/1.1 200 OK\r\nContent-Length: 999999999\r\n\r\n"
    with raw_server(lambda connection: connection.sendall(head)) as (url, _):
        error = failure(client, url)
    assert (error.sent, error.transient, "5 MiB" in str(error)) == (True, False, True)


def test_the_size_limit_counts_decompressed_bytes(client, upstream):
    bodies = [gzip.compress(bytes(MAX_UPSTREAM_BYTES + extra)) for extra in (0, 1)]
    upstream.on("/", *(Respond(body, headers={"Content-Encoding": "gzip"}) for body in bodies))
    assert len(client.send("GET", upstream.url, timeout=20).body) == MAX_UPSTREAM_BYTES
    assert "5 MiB" in str(failure(client, upstream.url, timeout=20))


@pytest.mark.parametrize(
    ("reply", "body"),
    [
        (OK, b"ok"),
        (b"HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n" + OK, b"ok"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n", b"ok"),
        (b"HTTP/1.1 204 No Content\r\n\r\n", b""),
    ],
)
def test_a_connection_is_kept_alive(client, reply, body):
    with raw_server(lambda connection: connection.sendall(reply)) as (url, accepted):
        assert [client.send("GET", url, timeout=5).body for _ in range(3)] == [body] * 3
    assert len(accepted) == 1


def test_a_connection_that_the_server_closed_is_not_reused(client):
    with raw_server(lambda connection: connection.sendall(OK)) as (url, accepted):
        client.send("POST", url, timeout=5)
        accepted[0].shutdown(socket.SHUT_RDWR)
        assert client.send("POST", url, timeout=5).ok


def test_a_write_does_not_reuse_a_connection_that_has_been_idle(client, monkeypatch):
    monkeypatch.setattr(adapter, "WRITE_IDLE_SECONDS", 0)
    with raw_server(lambda connection: connection.sendall(OK)) as (url, accepted):
        for method in ("GET", "GET", "POST"):
            client.send(method, url, timeout=5)
    assert len(accepted) == 2


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"])
def test_an_untrusted_url_cannot_reach_a_private_address(upstream, host):
    url = f"http://{host}:{upstream.server_port}"
    error = failure(Client(), url)
    assert (error.sent, error.transient, upstream.log) == (False, False, [])
    with pytest.raises(OutboundError, match="private"):
        Client().check_url(url)


def test_an_untrusted_url_cannot_borrow_a_trusted_connection(upstream):
    with contextlib.closing(Client()) as strict:
        strict.send("GET", upstream.url, timeout=5, trusted=True)
        assert "private" in str(failure(strict, upstream.url, "GET"))


@pytest.mark.parametrize(
    ("method", "status", "trusted", "final"),
    [
        ("GET", 302, True, 200),
        ("GET", 302, False, 302),
        ("POST", 308, True, 200),
        ("POST", 302, True, 302),
    ],
)
def test_redirects_are_followed_only_where_safe(client, upstream, method, status, trusted, final):
    upstream.on("/old", Respond(status=status, headers={"Location": "/new"}))
    upstream.on("/new", "moved")
    assert client.send(method, f"{upstream.url}/old", timeout=5, trusted=trusted).status == final


def test_a_redirect_to_another_host_carries_no_headers_and_no_trust(client, upstream):
    with Upstream() as other, contextlib.closing(Client()) as strict:
        upstream.on("/", Respond(status=302, headers={"Location": other.url}))
        client.send("GET", upstream.url, headers={"X-Key": "k"}, timeout=5, trusted=True)
        assert failure(strict, upstream.url, "GET", trusted=True).sent
    assert [request.headers["X-Key"] for request in other.log] == [None]


def test_a_redirect_loop_ends(client, upstream):
    upstream.on("/", Respond(status=302, headers={"Location": "/"}))
    assert client.send("GET", upstream.url, timeout=5, trusted=True).status == 302


@pytest.fixture
def secure(tmp_path):
    """An https server's URL, and the file of the authority that signed its certificate."""
    authority = trustme.CA()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    class Secure(Upstream):
        def finish_request(self, request, address):
            with contextlib.suppress(OSError), context.wrap_socket(request, True) as wrapped:
                super().finish_request(wrapped, address)

    with Secure() as server:
        server.on("/", "ok")
        server.on("/slow", Respond(delay=2))
        yield f"https://localhost:{server.server_port}", str(tmp_path / "ca.pem")


def test_tls_checks_the_authority_and_the_name(client, secure, monkeypatch):
    url, ca_file = secure
    errors = [failure(client, url)]
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", ca_file)
    with contextlib.closing(Client(["127.0.0.1"])) as trusting:
        assert [trusting.send("GET", url, timeout=5).text for _ in range(2)] == ["ok", "ok"]
        errors.append(failure(trusting, url.replace("localhost", "127.0.0.1")))
    assert all("certificate" in str(error) and not error.sent for error in errors)


def test_threads_each_get_their_own_reply(client, upstream):
    upstream.on("/", lambda request: request.body)
    bodies = [str(number).encode() for number in range(300)]
    with ThreadPoolExecutor(32) as threads:
        replies = threads.map(
            lambda body: client.send("PUT", upstream.url, body=body, timeout=30).body, bodies
        )
        assert list(replies) == bodies


UNDER_GEVENT = """
from gevent import monkey; monkey.patch_all()
import os, resource, sys, gevent, gevent.event, gevent.pywsgi
from connector.outbound.client import Client, OutboundError

resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
arrived, everyone = [], gevent.event.Event()

def application(environ, start):
    arrived.append(1)
    if len(arrived) == 1000:
        everyone.set()
    everyone.wait()
    start("200 OK", [])
    return [environ["QUERY_STRING"].encode()]

server = gevent.pywsgi.WSGIServer(("127.0.0.1", 0), application, backlog=2048, log=None)
server.start()
os.environ["SSL_CERT_FILE"] = sys.argv[2]
client = Client(["127.0.0.1"])
url = f"http://localhost:{server.server_port}"
jobs = [gevent.spawn(client.send, "GET", f"{url}?{n}", timeout=60) for n in range(1000)]
print([job.get().data for job in jobs] == list(range(1000)))
print(*(client.send("GET", sys.argv[1], timeout=30).text for _ in range(2)))
try:
    client.send("GET", sys.argv[1] + "/slow", timeout=0.2)
except OutboundError as error:
    print(error)
"""


def test_under_gevent_1000_requests_wait_at_once_and_tls_keeps_its_deadline(secure):
    command = [sys.executable, "-c", UNDER_GEVENT, *secure]
    run = subprocess.run(command, capture_output=True, text=True, timeout=120)
    expected = ["True", "ok ok", "localhost did not answer in time."]
    assert run.stdout.splitlines() == expected, run.stderr

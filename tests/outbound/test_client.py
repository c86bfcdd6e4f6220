"""The HTTP client, against loopback servers."""

import contextlib
import gzip
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import requests

from connector.outbound import pool
from connector.outbound.client import Client, OutboundError
from tests.outbound.servers import OK, failure, raw_server
from tests.support.upstream import Respond, Upstream

PACKED = gzip.compress(b"ok", mtime=0)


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


@pytest.mark.parametrize(
    ("reply", "body"),
    [
        (OK, b"ok"),
        (b"HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n" + OK, b"ok"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n", b"ok"),
        (
            b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 22\r\n\r\n" + PACKED,
            b"ok",
        ),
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


@pytest.mark.parametrize(
    ("idle_before_read", "idle_before_write", "connections"),
    [(0, 0.9, 1), (0, 1.1, 2), (10, 8.9, 1), (10, 9.1, 2), (31, 0, 2)],
)
def test_a_write_reuses_only_a_connection_that_its_server_is_known_to_keep(
    client, monkeypatch, idle_before_read, idle_before_write, connections
):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(pool, "time", clock)
    with raw_server(lambda connection: connection.sendall(OK)) as (url, accepted):
        for idle, method in ((0, "GET"), (idle_before_read, "GET"), (idle_before_write, "POST")):
            clock.now += idle
            client.send(method, url, timeout=5)
    assert len(accepted) == connections


def test_an_older_open_connection_vouches_for_a_newer_one_and_both_are_kept(client, monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(pool, "time", clock)
    connections = client.network.pool
    older, newer = (SimpleNamespace(reusable=True, is_quiet=lambda: True, n=n) for n in range(2))
    for connection in (older, newer):
        connections.give("server", connection)
        clock.now += 2

    assert connections.take("server", to_write=True) is newer
    assert connections.take("server", to_write=True) is None
    assert connections.take("server", to_write=False) is older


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


def test_threads_each_get_their_own_reply(client, upstream):
    upstream.on("/", lambda request: request.body)
    bodies = [str(number).encode() for number in range(300)]
    with ThreadPoolExecutor(32) as threads:
        replies = threads.map(
            lambda body: client.send("PUT", upstream.url, body=body, timeout=30).body, bodies
        )
        assert list(replies) == bodies


def test_a_trusted_redirect_can_be_handed_back(client, upstream):
    upstream.on("/", Respond(status=302, headers={"Location": "/new"}))
    response = client.send("GET", upstream.url, timeout=5, trusted=True, follow_redirects=False)
    assert (response.headers["location"], len(upstream.log)) == ("/new", 1)


def test_a_refusal_that_comes_before_the_body_is_read_still_counts(client):
    def refuse(connection):
        connection.sendall(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
        connection.close()

    with raw_server(refuse) as (url, _):
        assert client.send("POST", url, body=bytes(20_000_000), timeout=10).status == 413


def test_clients_on_one_network_keep_their_own_allowed_hosts(client, upstream):
    client.send("GET", upstream.url, timeout=5)
    assert "private" in str(failure(Client([], client.network), upstream.url, "GET"))


def test_a_librarys_session_is_guarded_and_takes_no_netrc_or_redirect(
    client, upstream, tmp_path, monkeypatch
):
    (tmp_path / "netrc").write_text("default login me password s3cret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    upstream.on("/token", {"access_token": "é"})
    upstream.on("/old", Respond(status=307, headers={"Location": "/token"}))
    with requests.Session() as session:
        client.mount(session)
        reply = session.post(f"{upstream.url}/token", data={"code": "é"})
        with pytest.raises(requests.TooManyRedirects):
            session.post(f"{upstream.url}/old")
        Client().mount(session)
        with pytest.raises(OutboundError, match="private"):
            session.post(f"{upstream.url}/token")
    client.send("GET", f"{upstream.url}/token", timeout=5)
    assert (reply.json(), upstream.log[0].body) == ({"access_token": "é"}, b"code=%C3%A9")
    assert [request.headers["Authorization"] for request in upstream.log] == [None] * 3

"""A real proxy and a private authority work, and neither opens a way to a private host."""

import socket

import pytest

from connector.outbound.client import Client
from tests.outbound.servers import Tinyproxy, failure, raw_server, relay, server_context
from tests.support.upstream import Respond


@pytest.fixture
def proxy(tmp_path, monkeypatch, ca_file):
    server = Tinyproxy(tmp_path).start()
    monkeypatch.setenv("HTTP_PROXY", server.url)
    monkeypatch.setenv("https_proxy", server.url.removeprefix("http://"))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", ca_file)
    yield server
    server.kill()


@pytest.fixture(params=["http", "https"])
def server(request, upstream, secure):
    upstream.on("/", "ok")
    return upstream if request.param == "http" else secure


@pytest.fixture
def unused_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


@pytest.mark.parametrize("setting", ["REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"])
def test_tls_checks_the_authority_and_the_name(client, secure, ca_file, monkeypatch, setting):
    errors = [failure(client, secure.url)]
    monkeypatch.setenv(setting, ca_file)
    trusting = Client(["127.0.0.1"])
    assert [trusting.send("GET", secure.url, timeout=5).text for _ in range(2)] == ["ok", "ok"]
    errors.append(failure(trusting, secure.url.replace("localhost", "127.0.0.1")))
    assert all("certificate" in str(error) and not error.sent for error in errors)


def test_a_private_authority_opens_no_private_host(secure, ca_file, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", ca_file)
    assert "private" in str(failure(Client(), secure.url))
    assert not secure.log


def test_a_missing_file_of_authorities_is_named(client, secure, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    error = failure(client, secure.url)
    assert (error.sent, "SSL_CERT_FILE" in str(error)) == (False, True)


@pytest.mark.parametrize("trusted", [True, False])
def test_requests_go_through_the_proxy_which_keeps_its_password(client, proxy, server, trusted):
    for _ in range(3):
        assert client.send("POST", server.url, body=b"a", timeout=5, trusted=trusted).text == "ok"
    assert len(proxy.asked) == (1 if server.url.startswith("https") else 3)
    assert [(each.body, each.headers["Proxy-Authorization"]) for each in server.log] == [
        (b"a", None)
    ] * 3


def test_no_proxy_names_the_hosts_to_reach_directly(client, proxy, server, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "localhost, 127.0.0.0/8")
    assert client.send("GET", server.url, timeout=5).text == "ok"
    assert "private" in str(failure(Client(), server.url))
    assert (proxy.asked, len(server.log)) == ([], 1)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433"])
def test_the_proxy_opens_no_private_host(proxy, server, host):
    error = failure(Client(), f"{server.url.partition(':')[0]}://{host}:{server.server_port}")
    assert (error.sent, "private" in str(error)) == (False, True)
    assert (proxy.asked, server.log) == ([], [])


def test_a_redirect_through_the_proxy_opens_no_private_host(proxy, upstream, secure):
    upstream.on("/", Respond(status=302, headers={"Location": secure.url}))
    assert "private" in str(failure(Client(), upstream.url, "GET", trusted=True))
    assert (len(proxy.asked), secure.log) == (1, [])


def test_the_proxy_is_given_the_checked_address_and_not_a_name_to_resolve(client, proxy, server):
    assert client.send("GET", server.url.replace("127.0.0.1", "localhost"), timeout=5).ok
    assert proxy.asked == [f"CONNECT 127.0.0.1:{server.server_port}"]
    assert server.log[0].headers["Host"] == f"localhost:{server.server_port}"


def test_the_proxy_is_given_a_name_that_is_allowed_as_such(proxy, secure):
    assert Client(["localhost"]).send("GET", secure.url, timeout=5).ok
    assert proxy.asked == [f"CONNECT localhost:{secure.server_port}"]


@pytest.mark.parametrize("trusted", [True, False])
def test_a_proxy_may_itself_use_tls(client, proxy, server, authority, monkeypatch, trusted):
    url = server.url.replace("127.0.0.1", "localhost")
    server.on("/slow", Respond(delay=2))
    with relay(proxy.port, tls=server_context(authority)) as port:
        for name in ("HTTP_PROXY", "https_proxy"):
            monkeypatch.setenv(name, f"https://me:s3cret@localhost:{port}")
        for _ in range(2):
            assert client.send("GET", url, timeout=5, trusted=trusted).text == "ok"
        assert "in time" in str(failure(client, f"{url}/slow", timeout=0.3, trusted=trusted))
    assert proxy.asked


def test_nothing_was_sent_when_the_proxy_wants_a_password(client, proxy, server, monkeypatch):
    for name in ("HTTP_PROXY", "https_proxy"):
        monkeypatch.setenv(name, f"127.0.0.1:{proxy.port}")
    error = failure(client, server.url)
    assert (error.sent, error.transient, server.log) == (False, False, [])
    assert "407" in str(error)


def test_nothing_was_sent_when_the_proxy_is_down(client, server, unused_port, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"http://me:s3cret@127.0.0.1:{unused_port}")
    error = failure(client, server.url)
    assert (error.sent, error.transient, server.log) == (False, True, [])
    assert "proxy" in str(error)


def test_nothing_was_sent_when_the_proxy_cannot_open_a_tunnel(client, proxy, unused_port):
    error = failure(client, f"https://127.0.0.1:{unused_port}")
    assert (error.sent, error.transient, "proxy" in str(error)) == (False, True, True)


def test_nothing_was_sent_when_the_proxy_stays_silent(client, secure, monkeypatch):
    with raw_server(lambda connection: None) as (url, _):
        monkeypatch.setenv("HTTPS_PROXY", url)
        error = failure(client, secure.url, timeout=0.3)
    assert (error.sent, "in time" in str(error)) == (False, True)


def test_a_request_dropped_behind_the_proxy_may_have_arrived(client, proxy, secure):
    secure.on("/", Respond(drop=True))
    assert (failure(client, secure.url).sent, len(secure.log)) == (True, 1)


def test_a_proxy_that_cannot_be_used_is_not_bypassed(client, server, unused_port, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://me:s3cret@127.0.0.1:{unused_port}")
    error = failure(client, server.url)
    assert (error.sent, "ALL_PROXY" in str(error), server.log) == (False, True, [])

"""Loopback servers for the client's tests: raw, https, a relay, and a real proxy."""

import contextlib
import re
import select
import socket
import ssl
import threading
import time

import pytest

from connector.outbound.client import OutboundError
from tests.support.deployment import Process, free_port
from tests.support.upstream import Upstream
from tests.support.waiting import until

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


def failure(client, url, method="POST", timeout=5, **options):
    with pytest.raises(OutboundError) as raised:
        client.send(method, f"{url}/s3cret?key=s3cret", timeout=timeout, **options)
    assert "s3cret" not in str(raised.value)
    return raised.value


@contextlib.contextmanager
def listening(serve):
    """Calls `serve(connection)` in a thread. Gives the port and the accepted connections."""
    accepted = []

    def run(connection):
        with connection, contextlib.suppress(OSError):
            serve(connection)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                accepted.append(listener.accept()[0])
                threading.Thread(target=run, args=(accepted[-1],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1], accepted


@contextlib.contextmanager
def raw_server(reply):
    """Calls `reply(connection)` for each request. Gives the URL and the accepted connections."""

    def serve(connection):
        while connection.recv(65536):
            reply(connection)

    with listening(serve) as (port, accepted):
        yield f"http://127.0.0.1:{port}", accepted


@contextlib.contextmanager
def relay(port, *, tls=None, drip=lambda: False):
    """Passes bytes to and from `port`. While `drip()` holds, replies come a byte at a time."""

    def serve(connection):
        near = tls.wrap_socket(connection, True) if tls else connection
        with near, socket.create_connection(("127.0.0.1", port)) as far:
            while True:
                source = select.select([near, far], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                if source is far and drip():
                    for byte in data:
                        near.sendall(bytes([byte]))
                        time.sleep(0.05)
                else:
                    (near if source is far else far).sendall(data)

    with listening(serve) as (own_port, _):
        yield own_port


def server_context(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(context)
    return context


class SecureUpstream(Upstream):
    def __init__(self, authority):
        self.context = server_context(authority)
        super().__init__()
        self.url = f"https://localhost:{self.server_port}"

    def finish_request(self, request, address):
        with contextlib.suppress(OSError), self.context.wrap_socket(request, True) as wrapped:
            super().finish_request(wrapped, address)


class Tinyproxy(Process):
    """It wants a password, and would connect to any loopback server that it is asked for."""

    def __init__(self, folder):
        self.port = free_port()
        self.url = f"http://me:s3cret@127.0.0.1:{self.port}"
        self.record = folder / "requests.log"
        settings = folder / "tinyproxy.conf"
        settings.write_text(
            f"Port {self.port}\nListen 127.0.0.1\nTimeout 30\nBasicAuth me s3cret\n"
            f'LogLevel Connect\nLogFile "{self.record}"\n'
        )
        super().__init__(["tinyproxy", "-d", "-c", settings], folder / "tinyproxy.log")

    def start(self):
        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        super().start()
        until(listens)
        return self

    @property
    def asked(self):
        """Each request's method and target."""
        return re.findall(r"Request \(file descriptor \d+\): (\S+ \S+)", self.record.read_text())

"""One deadline bounds the whole exchange, under threads and under gevent."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.outbound.servers import failure, listening, raw_server, relay
from tests.support.upstream import Respond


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


def test_the_timeout_bounds_a_server_that_reads_slowly(client):
    def sip(connection):
        while connection.recv(1024):
            time.sleep(0.01)

    with listening(sip) as (port, _):
        error = failure(client, f"http://127.0.0.1:{port}", body=bytes(20_000_000), timeout=0.2)
    assert (error.sent, "in time" in str(error)) == (True, True)


def test_each_of_several_threads_has_its_own_deadline(client, upstream):
    gate = threading.Event()
    upstream.on("/", Respond("ok", gate=gate))
    with ThreadPoolExecutor(3) as threads:
        patient = threads.submit(client.send, "GET", upstream.url, timeout=30)
        hasty = [threads.submit(failure, client, upstream.url, timeout=t) for t in (0.3, 0.1)]
        assert all("in time" in str(each.result(10)) for each in hasty)
        gate.set()
        assert patient.result().text == "ok"


DRIPPED = """
import sys
if sys.argv[1] == "gevent":
    from gevent import monkey; monkey.patch_all()
from connector.outbound.client import Client, OutboundError

client = Client(["127.0.0.1"])
client.send("GET", sys.argv[2], timeout=30)
for _ in ("the reply", "the handshake"):
    try:
        client.send("GET", sys.argv[2] + "/drip", timeout=0.3)
    except OutboundError as error:
        print(error.sent, "in time" in str(error))
"""


@pytest.mark.parametrize("mode", ["threads", "gevent"])
def test_the_timeout_bounds_tls_that_drips(secure, ca_file, monkeypatch, mode):
    monkeypatch.setenv("SSL_CERT_FILE", ca_file)
    secure.on("/drip", "x" * 5000)
    with relay(secure.server_port, drip=lambda: secure.received("/drip")) as port:
        command = [sys.executable, "-c", DRIPPED, mode, f"https://localhost:{port}"]
        run = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert run.stdout.splitlines() == ["True True", "False True"], run.stderr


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


def test_under_gevent_1000_requests_wait_at_once_and_tls_keeps_its_deadline(secure, ca_file):
    secure.on("/slow", Respond(delay=2))
    command = [sys.executable, "-c", UNDER_GEVENT, secure.url, ca_file]
    run = subprocess.run(command, capture_output=True, text=True, timeout=120)
    expected = ["True", "ok ok", "localhost did not answer in time."]
    assert run.stdout.splitlines() == expected, run.stderr

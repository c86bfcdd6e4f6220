"""What is changed in gunicorn. These would notice a change in its internals."""

import socket
import subprocess
import sys

import requests

from tests.support.deployment import BIN, ROOT, Deployment, Process, clean_environment, free_port
from tests.support.waiting import until


def test_an_idle_connection_is_closed_quietly_and_holds_up_no_stop():
    with Deployment({}, {"GUNICORN_CMD_ARGS": "--keep-alive 1"}, workers=0) as host:
        with socket.create_connection(("127.0.0.1", host.port), timeout=20) as idle:
            assert idle.recv(1) == b""
        assert [line for line in host.logged("gunicorn.error") if line["level"] != "info"] == []

    with Deployment({}, workers=0) as host, requests.Session() as router:
        assert router.get(f"{host.url}/healthz").ok

        assert host.web.stop() == 0
        assert "graceful timeout" not in host.log.read_text()


def test_herokus_access_log_setting_puts_no_callback_token_in_the_log():
    with Deployment({}, {"GUNICORN_CMD_ARGS": "--access-logfile -"}, workers=0) as host:
        assert requests.post(f"{host.url}/callbacks/a-secret-token").status_code == 401
        host.web.stop()

        assert "a-secret-token" not in host.log.read_text()


REPORTING_APP = """
import gc
from gevent.server import StreamServer

def app(environ, start):
    start("200 OK", [])
    return [b"%d" % each.max_accept for each in gc.get_objects() if isinstance(each, StreamServer)]
"""


def test_a_process_among_several_accepts_more_than_one_connection_a_turn(tmp_path):
    (tmp_path / "reporting.py").write_text(REPORTING_APP)
    address, log = f"127.0.0.1:{free_port()}", tmp_path / "web.log"
    options = ["--pythonpath", tmp_path, "--bind", address, "--workers", 2]
    web = Process([BIN / "gunicorn", "reporting:app", *options], log, clean_environment()).start()
    try:
        until(lambda: "Booting worker" in log.read_text(), 30)
        assert requests.get(f"http://{address}", timeout=30).text == "4"
    finally:
        web.kill()


TWO_REFUSE_TO_START = """
import os
from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.errors import HaltServer
from webhooks.gunicorn_settings import on_starting

class Application(BaseApplication):
    def load_config(self):
        pass

server = Arbiter(Application())
on_starting(server)
for server.LISTENERS in (["open"], Arbiter.LISTENERS):
    child = os.fork() or os._exit(Arbiter.WORKER_BOOT_ERROR)
    server.WORKERS[child] = object()
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    try:
        server.reap_workers()
        print("quiet")
    except HaltServer:
        print("halted")
"""


def test_only_the_first_process_that_refuses_to_start_halts_gunicorn():
    command = [sys.executable, "-c", TWO_REFUSE_TO_START]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=30)
    assert run.stdout.split() == ["halted", "quiet"], run.stderr

"""A user's folder, and the commands that are run in it."""

import contextlib
import json
import re
import signal
import subprocess

import psutil
import requests

from tests.support.deployment import BIN, Process, clean_environment, free_port
from tests.support.waiting import until


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


class Project:
    def __init__(self, folder, program=BIN / "connector"):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.program = folder, program
        self.home = folder / ".connector"
        self.environment = clean_environment() | {"WEB_CONCURRENCY": "1"}
        self.servers = []

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def run(self, *arguments, status=0, **environment):
        done = subprocess.run(
            [self.program, *arguments],
            cwd=self.folder,
            env=self.environment | environment,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, **options).stdout)

    def serve(self, *arguments, command=None, port=None, timeout=60, **environment):
        port = port or free_port()
        command = [*(command or [self.program, "serve"]), "--port", port, *arguments]
        log = self.folder / f"serve-{len(self.servers)}.log"
        server = Server(command, log, self.environment | environment, self.folder)
        self.servers.append(server)
        server.start().wait_until_ready(port, timeout)
        return server

    def __enter__(self):
        return self

    def __exit__(self, *details):
        for server in self.servers:
            server.end()


class Server(Process):
    family = ()

    @property
    def output(self):
        return self.log.read_text(encoding="utf-8")

    def wait_until_ready(self, port, timeout):
        def curl_line():
            assert self.child.poll() is None, self.output
            return re.search(r"^ *(curl .*)\n", self.output, re.MULTILINE)

        self.curl_line = until(curl_line, timeout, interval=0.05)[1]
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        self.family = psutil.Process(self.child.pid).children(recursive=True)

    def curl(self):
        """The head and the body that the printed line gets."""
        environment = self.environment | {"no_proxy": "*"}
        reply = subprocess.check_output(self.curl_line, shell=True, env=environment)
        head, _, body = reply.decode().partition("\r\n\r\n")
        return head, json.loads(body)

    def call(self, tool, arguments, call_id="call-1"):
        token = re.search(r"Bearer (\w+)", self.curl_line)[1]
        headers = {"Authorization": f"Bearer {token}", "X-Call-Id": call_id}
        url = f"{self.url}/tools/{tool}"
        return requests.post(url, json=arguments, headers=headers, timeout=30)

    def survivors(self):
        return list(filter(is_alive, self.family))

    def end(self):
        if self.child.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                self.family = psutil.Process(self.child.pid).children(recursive=True)
            self.signal(signal.SIGKILL)
            self.child.wait()
        for process in self.survivors():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()

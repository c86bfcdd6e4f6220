"""A real deployment for tests: Redis, the Procfile's gunicorn, and `connector worker`."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import redis
import requests

from connector.redis import keys
from connector.runs.record import decode_run
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
TOOL_TOKEN = "tool-token-for-tests"
API_KEY = "api-key-for-tests"
ADMIN_PASSWORD = "admin-password-for-tests"
SECRET_KEY = "secret-key-for-tests"
OURS = ("CONNECTOR_", "TOOL_SECRET_", "REDIS_", "PORT", "WEB_CONCURRENCY")
VENDORS = ("FLOWBOT_", "ULTRAVOX_", "LIVEHUB_", "VAPI_", "RETELL_", "ELEVENLABS_")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def new_call_id():
    return f"c-{uuid.uuid4().hex}"


def clean_environment():
    """The machine's environment, without any of the product's settings."""
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(OURS + VENDORS)
    }
    return kept | {"PATH": f"{BIN}{os.pathsep}{kept['PATH']}"}


class Process:
    """One child and its own children, which can be stopped, killed, paused and started again."""

    def __init__(self, command, log, environment=None, cwd=ROOT):
        self.command, self.log, self.environment, self.cwd = command, log, environment, cwd
        self.child = None

    def start(self):
        with self.log.open("a") as output:
            self.child = subprocess.Popen(
                [str(part) for part in self.command],
                env=self.environment,
                cwd=self.cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        return self

    def signal(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.child.pid, number)

    def stop(self):
        self.signal(signal.SIGTERM)
        return self.child.wait(35)

    def kill(self):
        if self.child and self.child.returncode is None:
            self.signal(signal.SIGKILL)
            self.child.wait()

    @contextlib.contextmanager
    def paused(self):
        self.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.signal(signal.SIGCONT)


class RedisServer(Process):
    def __init__(self, folder, *options):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis.from_url(self.url, decode_responses=True, protocol=2)
        program = shutil.which("redis-server") or "valkey-server"
        listen = ["--bind", "127.0.0.1", "--port", self.port, "--dir", folder]
        keep = ["--save", "", "--appendonly", "yes", "--appendfsync", "always"]
        super().__init__([program, *listen, *keep, *options], Path(folder) / "redis.log")

    def start(self):
        super().start()
        until(self._answers)
        return self

    def _answers(self):
        with contextlib.suppress(redis.RedisError):
            return self.client.ping()


class Deployment:
    """`tools` maps file names to their text. `environment` adds settings."""

    def __init__(self, tools=None, environment=None, *, webs=1, workers=1, redis_options=()):
        self.folder = Path(tempfile.mkdtemp(prefix="connector-"))
        (self.folder / "tools").mkdir()
        for name, text in (tools or {}).items():
            (self.folder / "tools" / name).write_text(text, encoding="utf-8")
        self.redis = RedisServer(self.folder, *redis_options)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.folder / "host.log"
        self.environment = clean_environment() | {
            "REDIS_URL": self.redis.url,
            "PORT": str(self.port),
            "WEB_CONCURRENCY": str(webs),
            "CONNECTOR_PUBLIC_URL": self.url,
            "CONNECTOR_TOOLS": str(self.folder / "tools"),
            "CONNECTOR_TOOL_TOKEN": TOOL_TOKEN,
            "CONNECTOR_API_KEY": API_KEY,
            "CONNECTOR_ADMIN_PASSWORD": ADMIN_PASSWORD,
            "CONNECTOR_SECRET_KEY": SECRET_KEY,
            "CONNECTOR_ALLOW_HOSTS": "127.0.0.1",
            **(environment or {}),
        }
        gunicorn = [BIN / "gunicorn", "app:app", "--bind", f"127.0.0.1:{self.port}"]
        self.web = Process(gunicorn, self.log, self.environment)
        worker = [BIN / "connector", "worker"]
        self.workers = [Process(worker, self.log, self.environment) for _ in range(workers)]

    @property
    def worker(self):
        return self.workers[0]

    def __enter__(self):
        try:
            for process in (self.redis, self.web, *self.workers):
                process.start()
            self.wait_until_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *details):
        for process in (self.web, *self.workers, self.redis):
            process.kill()
        if self.log.exists():
            print(self.log.read_text()[-4000:])
        shutil.rmtree(self.folder)

    def wait_until_ready(self):
        def ready():
            assert self.web.child.poll() is None, self.log.read_text()
            with contextlib.suppress(requests.RequestException):
                path = "/readyz" if self.workers else "/healthz"
                return requests.get(self.url + path, timeout=5).ok

        until(ready, timeout=60, interval=0.05)

    def call(self, tool, arguments=None, call_id=None, headers=None, **options):
        """Call a tool as FlowbotAI does."""
        headers = {"Authorization": f"Bearer {TOOL_TOKEN}", **(headers or {})}
        if call_id:
            headers["X-Call-Id"] = call_id
        path = options.pop("path", f"/tools/{tool}")
        options.setdefault("timeout", 30)
        return requests.post(self.url + path, json=arguments, headers=headers, **options)

    def api(self, method, path, body=None, headers=None, **options):
        headers = {"Authorization": f"Bearer {API_KEY}", **(headers or {})}
        url = f"{self.url}/api/v1{path}"
        return requests.request(method, url, json=body, headers=headers, timeout=30, **options)

    def cli(self, *arguments):
        command = [BIN / "connector", *arguments]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)

    def run(self, run):
        """The stored run with this id, or behind this tool response."""
        run_id = run if isinstance(run, str) else run.headers["X-Connector-Run-Id"]
        return decode_run(until(lambda: self.redis.client.get(keys.RUN + run_id)))

    def finished(self, run, timeout=15):
        until(lambda: self.run(run).is_finished, timeout)
        return self.run(run)

    def logged(self, event):
        lines = (line for line in self.log.read_text().splitlines() if line.startswith("{"))
        return [entry for entry in map(json.loads, lines) if entry["event"] == event]

"""A real PostgreSQL server on loopback, which tests can kill, pause and start again."""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import psutil
import psycopg

from tests.support.deployment import free_port
from tests.support.waiting import until

# Debian and Homebrew both keep the server's programs off PATH.
FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
)


def program(name):
    found = sorted(path for folder in FOLDERS for path in Path("/").glob(f"{folder}/{name}"))
    path = shutil.which(name) or (found and found[-1])
    assert path, f"PostgreSQL's {name} is not installed. bin/test installs it."
    return str(path)


class PostgresServer:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="connector-postgres-"))
        self.port = free_port()
        self.child = None
        self._as_user = {"cwd": self.folder}
        if os.geteuid() == 0:  # It refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._as_user |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def __enter__(self):
        options = ["--username", "postgres", "--auth", "trust", "--encoding", "UTF8", "--no-sync"]
        command = [program("initdb"), *options, "--locale", "C", self.folder / "data"]
        subprocess.run(command, check=True, capture_output=True, **self._as_user)
        return self.start()

    def __exit__(self, *details):
        if self.child.poll() is None:
            self.child.send_signal(signal.SIGQUIT)  # At once, but it gives back its shared memory.
            self.child.wait(30)
        shutil.rmtree(self.folder)

    def url(self, database):
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty one."""
        name = f"test_{uuid.uuid4().hex[:12]}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        command = [program("postgres"), "-D", self.folder / "data", "-p", str(self.port)]
        command += ["-h", "127.0.0.1", "-k", self.folder]
        with (self.folder / "log").open("a") as log:
            self.child = subprocess.Popen(command, stdout=log, stderr=log, **self._as_user)
        until(self._answers, 60, 0.05)
        return self

    def kill(self):
        family = self._signal(signal.SIGKILL)
        self.child.wait()
        until(lambda: not any(map(_is_alive, family)))

    @contextlib.contextmanager
    def paused(self):
        self._signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal(signal.SIGCONT)

    def _signal(self, number):
        """Each of its processes has a session of its own, so there is no group to signal."""
        server = psutil.Process(self.child.pid)
        server.suspend()  # Or it could start another while they are being listed.
        family = [*server.children(), server]
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        return family

    def _answers(self):
        assert self.child.poll() is None, (self.folder / "log").read_text()
        with contextlib.suppress(psycopg.OperationalError):
            psycopg.connect(self.url("postgres")).close()
            return True


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False

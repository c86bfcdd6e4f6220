"""Starts, watches and stops the processes under test."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import psutil
import requests

from bench.install import ROOT, BenchError

MEMORY_MEASURE = "pss" if psutil.LINUX else "rss"
Command = Sequence[str | Path]


@dataclass(frozen=True, slots=True)
class Process:
    """A process and its children."""

    popen: subprocess.Popen[bytes]
    log: Path

    def wait_until(self, what: str, ready: Callable[[], object], seconds: float = 180) -> None:
        deadline = time.monotonic() + seconds
        while not ready():
            if self.popen.poll() is not None or time.monotonic() > deadline:
                raise self.failure(f"Gave up waiting for {what}")
            time.sleep(0.2)

    def failure(self, problem: str) -> BenchError:
        ending = self.log.read_text(errors="replace")[-2000:]
        return BenchError(f"{problem}. {self.log} ends:\n{ending}")

    def megabytes(self) -> float:
        return (
            self._total(lambda member: getattr(member.memory_full_info(), MEMORY_MEASURE)) / 2**20
        )

    def is_quiet(self) -> bool:
        """Whether it used under a tenth of a core in the next quarter of a second."""
        before = self.cpu_seconds()
        time.sleep(0.25)
        return self.cpu_seconds() - before < 0.025

    def cpu_seconds(self) -> float:
        return self._total(lambda member: sum(member.cpu_times()[:2]))

    def _total(self, measure: Callable[[psutil.Process], float]) -> float:
        if self.popen.poll() is not None:
            raise self.failure("A process under test ended")
        parent = psutil.Process(self.popen.pid)
        total = 0.0
        for member in [parent, *parent.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                total += measure(member)
        return total

    def stop(self) -> None:
        if self.popen.returncode is not None:
            return
        self.popen.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.popen.wait(10)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()


class Site(contextlib.ExitStack):
    """A folder for data and logs. Leaving it stops the processes started in it."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        folder.mkdir(exist_ok=True)

    def within(self, name: str) -> "Site":
        return self.enter_context(Site(self.folder / name))

    def start(self, name: str, command: Command, settings: Mapping[str, str]) -> Process:
        # The user's own environment stays out: it may name a real Redis, proxy or vendor account.
        environment = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.folder),
            "PYTHONPATH": str(ROOT),
            **settings,
        }
        log = self.folder / f"{name}.log"
        with log.open("ab") as output:
            popen = subprocess.Popen(
                command,
                cwd=ROOT,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        process = Process(popen, log)
        self.callback(process.stop)
        return process

    def run(self, name: str, command: Command, settings: Mapping[str, str]) -> None:
        process = self.start(name, command, settings)
        if process.popen.wait():
            raise process.failure(f"{name} failed")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def status_of(method: str, url: str) -> int | None:
    """The status of a request without a token, or None while the server is not up."""
    with requests.Session() as session, contextlib.suppress(requests.RequestException):
        session.trust_env = False
        return session.request(method, url, timeout=5).status_code
    return None


@contextlib.contextmanager
def peak_megabytes(processes: Mapping[str, Process]) -> Iterator[dict[str, float]]:
    """Samples memory four times a second, into the dictionary that it yields."""
    peaks = {name: process.megabytes() for name, process in processes.items()}
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(0.25):
            for name, process in processes.items():
                peaks[name] = max(peaks[name], process.megabytes())

    with ThreadPoolExecutor(1) as pool:
        watcher = pool.submit(watch)
        try:
            yield peaks
        finally:
            finished.set()
        watcher.result()

"""The processes that `connector serve` starts, and those that a killed one left behind."""

import contextlib
import fcntl
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from connector.cli.home import Home, is_locked
from connector.cli.terminal import show

STOP_ORDER = ("web", "worker", "redis")  # Each needs those after it until it has stopped.
STOP_SECONDS = 30
QUIET_SECONDS = 2
POLL_SECONDS = 0.02


class Child:
    def __init__(self, name: str, process: "subprocess.Popen[bytes]") -> None:
        self.name = name
        self.process = process

    @property
    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def require_running(self) -> None:
        if (code := self.process.poll()) is not None:
            how = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
            raise click.ClickException(f"The {self.name} process {how}, so everything was stopped.")


def wait_for(condition: Callable[[], object], seconds: float) -> bool:
    give_up = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > give_up:
            return False
        time.sleep(POLL_SECONDS)
    return True


@contextlib.contextmanager
def child(
    home: Home, name: str, command: Sequence[str], descriptors: Sequence[int] = (), **options: Any
) -> Iterator[Child]:
    """It has a session of its own, or Ctrl-C would stop Redis under the others' feet."""
    pid_file = home.pid_file(name)
    with pid_file.open("w") as file:
        # The child inherits the lock, which later proves that the id in the file is still its own.
        fcntl.flock(file, fcntl.LOCK_EX)
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            pass_fds=(file.fileno(), *descriptors),
            start_new_session=True,
            **options,
        )
        file.write(str(process.pid))
    started = Child(name, process)
    try:
        yield started
    finally:
        _stop(name, process.pid, lambda: started.has_ended)
        process.wait()
        pid_file.unlink(missing_ok=True)


def stop_leftovers(home: Home) -> None:
    """The caller holds the folder's lock, so any process still here has lost its parent."""
    for name in STOP_ORDER:
        _stop_leftover(name, home.pid_file(name))
    home.forget_serving()


def _stop_leftover(name: str, pid_file: Path) -> None:
    if is_locked(pid_file) and (pid := pid_file.read_text()):
        _stop(name, int(pid), lambda: not is_locked(pid_file))
    pid_file.unlink(missing_ok=True)


def _stop(name: str, group: int, has_ended: Callable[[], bool]) -> None:
    if not has_ended():
        _signal(group, signal.SIGTERM)
    if not wait_for(has_ended, QUIET_SECONDS):
        with contextlib.suppress(OSError):  # The terminal may be gone.
            show(f"Waiting up to {STOP_SECONDS} s for the {name} process to finish.", err=True)
        wait_for(has_ended, STOP_SECONDS - QUIET_SECONDS)
    _signal(group, signal.SIGKILL)  # Its own children can outlive it.
    wait_for(has_ended, QUIET_SECONDS)


def _signal(group: int, number: int) -> None:
    # macOS answers "not permitted" for a group that holds only the dead.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)

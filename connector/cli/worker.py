"""`connector worker`: performs actions, Python tools, background work and deliveries."""

import gc
import os
import signal
import sys
import time

import click

from connector.host import Host
from connector.jobs.pool import WorkerPool
from connector.logs import capture_library_logs, log
from connector.settings import load_settings

DRAIN_SECONDS = 24  # Heroku kills a process 30 seconds after it asks it to stop.
SWITCH_INTERVAL = 0.001  # A tool that spins the CPU then delays the others' steps less.


@click.command()
def worker() -> None:
    """Run the worker process."""
    capture_library_logs()
    stops: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        # Heroku may signal more than once, and every time means a warm stop.
        signal.signal(number, lambda number, frame: stops.append(number))
    sys.setswitchinterval(SWITCH_INTERVAL)

    host = Host(load_settings(), "worker")
    workers = WorkerPool(host.settings, host.store, host.process, host)
    gc.freeze()
    host.start()
    workers.start()
    log("worker.started", process=host.process)
    while not stops:
        time.sleep(0.05)

    drained = workers.stop(DRAIN_SECONDS)
    host.close()
    log("worker.stopped", process=host.process, drained=drained)
    sys.stdout.flush()
    os._exit(0)  # A tool that never returns would hold an ordinary exit for ever.

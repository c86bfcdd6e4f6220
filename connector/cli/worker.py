"""`connector worker`: performs actions, Python tools, background work and deliveries."""

import gc
import os
import signal
import sys
import time

import click

from connector.jobs.pool import WorkerPool
from connector.logs import capture_library_logs, log
from connector.process import Process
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

    process = Process(load_settings(), "worker")
    workers = WorkerPool(process.settings, process.store, process.id, process)
    gc.freeze()
    process.python.start(process.host().catalog.all())
    process.start()
    workers.start()
    log("worker.started", process=process.id)
    while not stops:
        time.sleep(0.05)

    drained = workers.stop(DRAIN_SECONDS)
    process.close()
    log("worker.stopped", process=process.id, drained=drained)
    sys.stdout.flush()
    os._exit(0)  # A tool that never returns would hold an ordinary exit for ever.

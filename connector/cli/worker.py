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
from connector.tools.maskers import process_masker

DRAIN_SECONDS = 24  # Heroku kills a process 30 seconds after it asks it to stop.


def start_workers(process: Process) -> WorkerPool:
    python = process.python
    python.start(tool for host in process.hosts.loaded() for tool in host.catalog.all())
    workers = WorkerPool(
        process.settings,
        process.store,
        process.id,
        process,
        process.upstream_of,
        python.report,
        process.is_shared,
    )
    workers.start()
    return workers


@click.command()
def worker() -> None:
    """Run the worker process."""
    settings = load_settings()
    capture_library_logs(process_masker(settings).text)
    stops: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        # Heroku may signal more than once, and every time means a warm stop.
        signal.signal(number, lambda number, frame: stops.append(number))

    process = Process(settings, "worker")
    gc.freeze()
    process.start()
    workers = start_workers(process)
    log("worker.started", process=process.id)
    while not stops:
        time.sleep(0.05)

    drained = workers.stop(DRAIN_SECONDS)
    process.close()
    log("worker.stopped", process=process.id, drained=drained)
    sys.stdout.flush()
    os._exit(0)  # A job that outlasts the drain would hold an ordinary exit.

"""Gunicorn's settings. This runs before gevent patches a process, so it imports next to nothing."""

import os
import resource
from collections.abc import Callable
from functools import partial
from typing import Any

from gunicorn.errors import HaltServer

from webhooks.gunicorn_preloading import preload

bind = f"0.0.0.0:{os.environ.get('PORT') or 8000}"
workers = int(os.environ.get("WEB_CONCURRENCY") or 2)
worker_class = "webhooks.gunicorn_worker.Worker"
# Far above CONNECTOR_MAX_WAITING, so that waiting calls can never keep out their own callbacks.
worker_connections = 16000
backlog = 4096
keepalive = 95  # Heroku's router keeps an idle connection for 90 seconds.
graceful_timeout = 26  # Past the longest deadline, and inside Heroku's 30 seconds.
logger_class = "webhooks.gunicorn_log.JsonLogger"
control_socket_disable = True


def on_starting(server: Any) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * worker_connections if hard == resource.RLIM_INFINITY else hard
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(wanted, 65536)), hard))
    server.reap_workers = partial(_reap, server, server.reap_workers)


def when_ready(server: Any) -> None:
    preload()


def _reap(server: Any, reap_workers: Callable[[], None]) -> None:
    """A second process that refuses to start, while gunicorn stops for the first, is no news."""
    try:
        reap_workers()
    except HaltServer:
        if server.LISTENERS:
            raise


def worker_exit(server: Any, worker: Any) -> None:
    application = getattr(worker, "wsgi", None)
    if process := getattr(application, "extensions", {}).get("process"):
        process.close()

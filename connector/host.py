"""The composition root: one process's parts, wired together."""

import contextlib
import threading
from collections.abc import Callable
from typing import Any

from connector.calls.control import Calls
from connector.calls.dialling import Dialler
from connector.calls.directory import Directory
from connector.calls.reports import Reports
from connector.events.deliveries import Deliveries
from connector.events.subscriptions import Subscriptions
from connector.history.events import EventLog, present
from connector.jobs.heartbeat import Heartbeat, live_processes
from connector.logs import log
from connector.model import new_id
from connector.outbound.client import Client
from connector.pipeline import status_tool
from connector.pipeline.admission import Preparer
from connector.pipeline.answering import Pipeline
from connector.pipeline.pushing import Pusher
from connector.pipeline.replies import Replier
from connector.pipeline.runs import Runs
from connector.platforms.registry import build_platforms
from connector.platforms.runtime import Runtime
from connector.redis.connection import RedisStore, RedisUnavailable
from connector.redis.memory import MemoryBudget
from connector.runs.attempts import Attempts
from connector.runs.callback_urls import CallbackUrls
from connector.runs.execution import Executor
from connector.runs.history import History
from connector.runs.journal import Journal
from connector.runs.lifecycle import Lifecycle
from connector.runs.local import LocalRunner, Spawn
from connector.runs.redaction import ABANDONED
from connector.runs.waiting import Waiters
from connector.settings import Settings
from connector.tools.catalog import Catalog
from connector.tools.definition.loading import load_tools
from connector.workspaces.public_url import PublicAddress

LOOKUP_DRAIN = 1.0  # A lookup that takes longer at shutdown is handed to a worker.


def spawn_thread(function: Callable[..., object], *arguments: Any) -> None:
    threading.Thread(target=function, args=arguments, daemon=True).start()


class Host:
    """`role` is "web", "worker" or "cli". Raises `SettingsError` or `DefinitionError`."""

    def __init__(self, settings: Settings, role: str, spawn: Spawn = spawn_thread) -> None:
        settings.require_secrets()
        tools = load_tools(settings) | {status_tool.NAME: status_tool.build_status_tool(settings)}
        self.settings = settings
        self.process = new_id(role)
        self.spawn = spawn
        self.store = store = RedisStore(settings)
        store.check()

        self.address = PublicAddress(store, settings)
        self.budget = MemoryBudget(store, settings)
        self.client = client = Client(settings.allow_hosts)
        self.catalog = catalog = Catalog(settings, store, tools)
        self.platforms = build_platforms(settings, client)
        self.runtime = Runtime(settings, client)
        self.subscriptions = Subscriptions(store, client, settings.secret_key)
        self.deliveries = Deliveries(store, client, self.subscriptions, present)
        self.history = History(store)

        platforms = {self.runtime.name: self.runtime, **self.platforms}
        directory = Directory(store, platforms, settings.region)
        self.events = EventLog(store, self.history, directory)
        self.dialler = Dialler(settings, store, self.budget, catalog, self.history, platforms)
        catalog.add_internal(self.dialler.tool)
        self.call_reports = Reports(settings, store, catalog, self.history, directory, platforms)
        self.calls = Calls(platforms, directory, self.dialler, self.call_reports, settings.region)

        lifecycle = Lifecycle(store, self.process)
        callback_urls = CallbackUrls(settings)
        attempts = Attempts(self.subscriptions, client, settings.tool_secrets, callback_urls.url)
        self.executor = Executor(lifecycle, catalog, attempts)
        self._journal = journal = Journal(store, self.budget, self.process)
        self._waiters = waiters = Waiters(store)
        self._local = local = LocalRunner(
            self.executor, attempts, lifecycle, waiters, journal, spawn
        )
        self._heartbeat = Heartbeat(store, self.budget, self.process, self._refresh, ABANDONED)

        preparer = Preparer(catalog, self.history, store, self.budget, settings.secret_key)
        replier = Replier(catalog, journal)
        self.pipeline = Pipeline(
            catalog,
            preparer,
            lifecycle,
            local,
            waiters,
            journal,
            replier,
            store,
            settings.max_waiting,
        )
        self.pusher = Pusher(lifecycle, replier, self.platforms)
        self.runs = Runs(catalog, preparer, lifecycle, self.history, callback_urls)

        if store.healthy:
            with contextlib.suppress(RedisUnavailable):
                self._refresh()
                self.budget.measure()

    def start(self) -> None:
        """Join the deployment: send heartbeats, and take a share of its upkeep."""
        self._heartbeat.start()

    def live_workers(self) -> int:
        return live_processes(self.store, "worker")

    def close(self) -> None:
        self._local.drain(LOOKUP_DRAIN)
        try:
            self._journal.close()
            self._heartbeat.stop()
        except RedisUnavailable as error:
            log("stop.unrecorded", "error", cause=str(error))
        self._waiters.close()
        self.store.close()

    def _refresh(self) -> None:
        self.catalog.refresh()
        self.address.refresh()

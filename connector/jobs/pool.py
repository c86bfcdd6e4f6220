"""A worker process's RQ workers, each with slots of its own, and its report on them."""

import contextlib
import threading
import time
from collections.abc import Callable

import redis
from msgspec import structs

from connector.jobs.health import WorkerReport, Workers
from connector.jobs.shares import IsShared
from connector.jobs.worker import ThreadedWorker, UpstreamOf
from connector.redis import keys
from connector.redis.connection import RedisStore, RedisUnavailable
from connector.settings import Settings

REPORT_EVERY = 0.5
STALLED_AFTER = 3.0
STARVED_AFTER = 10.0
STOPPING = WorkerReport(False, "A worker is stopping.")


class WorkerPool:
    def __init__(
        self,
        settings: Settings,
        store: RedisStore,
        process: str,
        context: object,
        upstream_of: UpstreamOf,
        report_on_tools: Callable[[], WorkerReport],
        is_shared: IsShared,
    ) -> None:
        """Each job's function is called with `context`, then the job's arguments."""
        slots = {"live": settings.live_slots, "background": settings.background_slots}
        connection = redis.Redis(connection_pool=store.new_pool())
        self._workers = {
            name: ThreadedWorker(
                keys.QUEUES[name],
                count,
                store,
                connection,
                process,
                context,
                upstream_of,
                is_shared,
            )
            for name, count in slots.items()
        }
        self._process = process
        self._reports = Workers(store)
        self._report_on_tools = report_on_tools
        self._stopping = threading.Event()
        self._reporter = threading.Thread(target=self._keep_reporting, name="report", daemon=True)

    def start(self) -> None:
        for worker in self._workers.values():
            worker.start()
        self._reporter.start()

    def stop(self, seconds: float) -> bool:
        """Take no more jobs, and wait for those in hand. False if some outlast `seconds`."""
        deadline = time.monotonic() + seconds
        for worker in self._workers.values():
            worker.stop_taking()
        self._stopping.set()
        self._reporter.join()
        while True:
            self._publish(STOPPING)
            pause = min(deadline, time.monotonic() + REPORT_EVERY)
            drained = all(worker.drain(pause) for worker in self._workers.values())
            if drained or time.monotonic() >= deadline:
                return drained

    def _keep_reporting(self) -> None:
        self._publish(self._report())
        while not self._stopping.wait(REPORT_EVERY):
            self._publish(self._report())

    def _publish(self, report: WorkerReport) -> None:
        with contextlib.suppress(RedisUnavailable, redis.RedisError):
            self._reports.publish(self._process, report)

    def _report(self) -> WorkerReport:
        report, now = self._report_on_tools(), time.monotonic()
        for name, worker in self._workers.items():
            if now - worker.last_round > STALLED_AFTER:
                cause = (worker.last_error or "it is stuck").rstrip(".")
                problem = f"A worker takes no {name} jobs: {cause}."
                mend = "See `worker.failed` in its log, and restart it if this lasts."
                return structs.replace(report, takes_jobs=False, problem=problem, mend=mend)
        # Background work may wait for a slot. Callers may not.
        live = self._workers["live"]
        if now - (live.starved_since or now) > STARVED_AFTER:
            problem = (
                f"A worker has no slot left. Most are held by {', '.join(live.busiest_tools)}."
            )
            mend = "Mend those tools or shorten their `timeout`, or raise CONNECTOR_LIVE_SLOTS."
            return structs.replace(report, problem=problem, mend=mend)
        return report

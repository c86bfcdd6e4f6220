"""What each worker says of its own state, and what other processes make of that."""

import time

import msgspec

from connector.redis.connection import RedisStore, RedisUnavailable

FRESH_MS = 5000
READ_TIMEOUT = 1.0
BELIEVED_SECONDS = 0.5
CALLER_TIMEOUT = 0.1


class WorkerReport(msgspec.Struct, frozen=True, omit_defaults=True):
    takes_jobs: bool = True
    problem: str | None = None  # Why it cannot do all of its work.
    mend: str = ""  # Empty for a problem that passes by itself, such as starting up.
    tools_apart: tuple[str, ...] = ()  # Python tools that broke the shared process.


SILENT = WorkerReport(
    False, "A worker sends heartbeats, but takes no jobs.", "Restart it if this lasts."
)


class Workers:
    def __init__(self, store: RedisStore) -> None:
        self._store = store
        self._believed_until = 0.0

    def publish(self, process: str, report: WorkerReport) -> None:
        text = msgspec.json.encode(report).decode()
        arguments = {"process": process, "report": text, "lasts_ms": FRESH_MS}
        self._store.script("report_worker", arguments, timeout=READ_TIMEOUT)

    def reports(self, timeout: float = READ_TIMEOUT) -> list[WorkerReport]:
        found = self._store.script("worker_reports", {"fresh_ms": FRESH_MS}, timeout=timeout)
        return [msgspec.json.decode(each, type=WorkerReport) if each else SILENT for each in found]

    def none_takes_jobs(self) -> bool:
        """Quick enough for a caller who waits. False when Redis cannot say."""
        if time.monotonic() < self._believed_until:
            return False
        try:
            if not any(report.takes_jobs for report in self.reports(CALLER_TIMEOUT)):
                return True
        except RedisUnavailable:
            return False
        self._believed_until = time.monotonic() + BELIEVED_SECONDS
        return False

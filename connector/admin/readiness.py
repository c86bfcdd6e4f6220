"""Whether a deployment can do its work, for `/readyz` and `connector doctor` alike."""

from collections.abc import Sequence

from connector.host import Host
from connector.jobs.health import WorkerReport, Workers
from connector.model import RequestError

NO_WORKER = WorkerReport(
    False,
    "No worker is running, so actions, Python tools and events wait.",
    "Start `connector worker` (on Heroku, `heroku ps:scale worker=1`).",
)


def worst_problem(reports: Sequence[WorkerReport]) -> WorkerReport | None:
    """One that needs mending comes before one that passes by itself."""
    troubled = [report for report in reports or [NO_WORKER] if report.problem]
    return max(troubled, key=lambda report: bool(report.mend), default=None)


def ready_workers(host: Host) -> int:
    """Raises `RequestError`, which names the cause, if there are none or new work is refused."""
    reports = Workers(host.store).reports()
    ready = sum(not report.problem for report in reports)
    if not ready and (worst := worst_problem(reports)):
        code = "worker_not_ready" if reports else "no_worker"
        raise RequestError(503, code, f"{worst.problem} {worst.mend}".strip())
    if host.budget.full:
        raise RequestError(503, "redis_full", "Redis is nearly full, so new actions are refused.")
    return ready

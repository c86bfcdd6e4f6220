"""The RQ entry points. Scripts queue them by name, and each is safe to run twice."""

import contextlib

from connector.host import Host
from connector.inbox import bulk
from connector.model import RequestError
from connector.process import Process


def execute_run(process: Process, workspace: str, run_id: str) -> None:
    if host := _unless_removed(process, workspace):
        host.executor.execute_queued(run_id)


def push_result(process: Process, workspace: str, run_id: str) -> None:
    if host := _unless_removed(process, workspace):
        host.pusher.push_result(run_id)


def dial_ended(process: Process, workspace: str, run_id: str) -> None:
    if host := _unless_removed(process, workspace):
        host.dialler.follow_up(run_id)


def check_call(process: Process, workspace: str, call_id: str) -> None:
    if host := _unless_removed(process, workspace):
        host.call_reports.ask(call_id)


def carry_on_bulk(process: Process, workspace: str, bulk_id: str) -> None:
    if host := _unless_removed(process, workspace):
        with contextlib.suppress(RequestError):  # Its record has expired, or was never written.
            bulk.carry_on(host, bulk_id)


def store_opt_outs(process: Process, workspace: str, _: str) -> None:
    if host := _unless_removed(process, workspace):
        host.do_not_call.store_noted()


def _unless_removed(process: Process, workspace: str) -> Host | None:
    try:
        return process.host(workspace)
    except RequestError:
        return None

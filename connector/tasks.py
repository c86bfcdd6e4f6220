"""The RQ entry points. Scripts queue them by name, and each is safe to run twice."""

from connector.process import Process


def execute_run(process: Process, workspace: str, run_id: str) -> None:
    process.host(workspace).executor.execute_queued(run_id)


def push_result(process: Process, workspace: str, run_id: str) -> None:
    process.host(workspace).pusher.push_result(run_id)


def dial_ended(process: Process, workspace: str, run_id: str) -> None:
    process.host(workspace).dialler.follow_up(run_id)


def check_call(process: Process, workspace: str, call_id: str) -> None:
    process.host(workspace).call_reports.ask(call_id)

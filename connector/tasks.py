"""The RQ entry points. Scripts queue them by name, and each is safe to run twice."""

from connector.host import Host


def execute_run(host: Host, run_id: str) -> None:
    host.executor.execute_queued(run_id)


def push_result(host: Host, run_id: str) -> None:
    host.pusher.push_result(run_id)


def deliver(host: Host, delivery_id: str) -> None:
    host.deliveries.send(delivery_id)


def dial_ended(host: Host, run_id: str) -> None:
    host.dialler.follow_up(run_id)


def check_call(host: Host, call_id: str) -> None:
    host.call_reports.ask(call_id)

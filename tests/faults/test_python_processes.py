"""Python tools run in child processes, so one that misbehaves harms little else."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support import hostile
from tests.support.deployment import new_call_id
from tests.support.waiting import until

MORE = '''
import subprocess
from connector import tool

@tool(deadline=25)
def start_a_program():
    """Start a program, and leave it running."""
    print("Starting a program.")
    return {"pid": subprocess.Popen(["sleep", "60"]).pid}

@tool(deadline=25, timeout=1)
def impatient(marker: str):
    """Make a file."""
    open(marker, "w").close()

@tool(kind="lookup", deadline=25)
def huge():
    """Return far more than is kept."""
    return [{"row": number, "text": "x" * 100} for number in range(50_000)]
'''


@pytest.fixture(scope="module")
def shared_site(new_site):
    with new_site({"hostile.py": hostile.PYTHON_TOOLS, "more.py": MORE}) as site:
        yield site


@pytest.fixture
def agents():
    with ThreadPoolExecutor(8) as agents:
        yield agents


def call(site, tool, **arguments):
    return site.call(tool, {name: str(value) for name, value in arguments.items()}, new_call_id())


def status(response):
    return response.headers["X-Connector-Status"]


def data(site, tool, **arguments):
    run = site.finished(call(site, tool, **arguments))
    assert run.status == "succeeded", run.outcome
    return run.outcome.data


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_tools_share_their_modules_in_one_child_of_the_worker(site):
    writer, reader = data(site, "healthy_action", note="cats"), data(site, "healthy_lookup")

    assert (reader["pid"], reader["notes"][-1]) == (writer["pid"], "cats")
    assert psutil.Process(reader["pid"]).ppid() == site.worker.child.pid


def test_a_huge_result_is_cut_and_says_how_much_is_missing(site):
    outcome = site.finished(call(site, "huge")).outcome

    assert len(outcome.data) + outcome.omitted == 50_000


@pytest.mark.parametrize(
    ("tool", "ending", "cause"),
    [
        ("exit", "failed", "exited with status 3"),
        ("segfault_action", "unknown", "Segmentation fault"),
        ("eat_memory", "failed", "memory limit of 300 MB"),
    ],
)
def test_a_tool_that_kills_its_process_then_fails_alone(
    site, agents, tmp_path, tool, ending, cause
):
    worker, ticket = site.worker.child.pid, site.in_flight("ticket")
    first = agents.submit(call, site, tool, marker=tmp_path / "runs")
    peak = 0
    while not first.done():
        peak = max(peak, hostile.resident_mb(site.worker))
        time.sleep(0.01)

    assert status(first.result()) == ending
    assert cause in site.run(first.result()).outcome.detail
    assert len((tmp_path / "runs").read_text().split()) == 1
    assert peak < 512

    marker = tmp_path / "healthy"
    healthy = agents.submit(call, site, "healthy_action", marker=marker)
    until(marker.exists)
    assert status(call(site, tool)) == ending
    marker.unlink()
    ticket.gate.set()
    assert (status(healthy.result()), ticket.ends()) == ("succeeded", "succeeded")
    assert (site.worker.child.pid, site.worker.child.poll()) == (worker, None)


def test_runs_that_wait_behind_a_held_gil_are_run_afterwards_or_failed(site, agents, tmp_path):
    data(site, "healthy_lookup")
    hog = agents.submit(call, site, "runaway_regex_action", marker=tmp_path / "hog")
    until((tmp_path / "hog").exists)
    stuck = psutil.Process(int(until((tmp_path / "hog").read_text)))
    spent = stuck.cpu_times().user
    until(lambda: stuck.cpu_times().user > spent + 0.05)
    patient = agents.submit(call, site, "healthy_action", note="once")
    impatient = call(site, "impatient", marker=tmp_path / "impatient")

    assert site.work("patient_ticket").ask() == "succeeded"
    until(lambda: site.run(impatient).status == "failed")
    assert not hog.done()
    assert (status(hog.result()), status(patient.result())) == ("unknown", "succeeded")
    assert data(site, "healthy_lookup")["notes"] == ["once"]
    assert not (tmp_path / "impatient").exists()


def test_a_function_that_never_returns_is_stopped_once_the_others_have_ended(
    site, agents, tmp_path
):
    marker = tmp_path / "healthy"
    healthy = agents.submit(call, site, "healthy_action", marker=marker)
    until(marker.exists)
    old = psutil.Process(data(site, "healthy_lookup")["pid"])
    assert status(call(site, "hang_action")) == "unknown"

    until(lambda: data(site, "healthy_lookup")["pid"] != old.pid, 20, 0.5)
    marker.unlink()
    assert site.finished(healthy.result()).status == "succeeded"
    until(lambda: not is_running(old))


def test_sigterm_to_every_process_lets_a_python_tool_finish(site, agents, tmp_path):
    marker = tmp_path / "healthy"
    healthy = agents.submit(call, site, "healthy_action", marker=marker)
    until(marker.exists)
    family = hostile.family(site.worker)
    for process in family:
        process.send_signal(signal.SIGTERM)
    threading.Timer(0.5, marker.unlink).start()

    assert (status(healthy.result()), site.worker.child.wait(30)) == ("succeeded", 0)
    until(lambda: not any(map(is_running, family)))


def test_nothing_outlives_a_worker_that_is_killed(site, tmp_path):
    program = psutil.Process(data(site, "start_a_program")["pid"])
    assert "Starting a program." in site.log.read_text()
    site.api("POST", "/runs", {"tool": "runaway_regex", "arguments": {"marker": f"{tmp_path}/hog"}})
    until((tmp_path / "hog").exists)
    family = hostile.family(site.worker)
    assert program in family

    site.worker.child.kill()
    site.worker.child.wait()
    until(lambda: not any(map(is_running, family)), 5)


def test_a_worker_with_no_python_tools_has_no_child(new_site):
    with new_site() as site:
        assert site.work("patient_ticket").ask() == "succeeded"
        assert len(hostile.family(site.worker)) == 1

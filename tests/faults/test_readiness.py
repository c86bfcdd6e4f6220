"""`/readyz` and `connector doctor` fail when work cannot be done, and name the cause."""

import json

import psutil
import pytest
import requests

from connector.redis import keys
from tests.support import hostile
from tests.support.deployment import new_call_id
from tests.support.waiting import until


@pytest.fixture(scope="module")
def shared_site(new_site):
    with new_site({"hostile.py": hostile.PYTHON_TOOLS}, {"CONNECTOR_LIVE_SLOTS": "1"}) as site:
        yield site


def checks(site):
    return {
        each["name"]: each for each in json.loads(site.cli("doctor", "--json").stdout)["checks"]
    }


def assert_not_ready(site, cause):
    def names_it():
        response = requests.get(f"{site.url}/readyz")
        return response.status_code == 503 and cause in response.text

    until(names_it, 20, 0.2)
    worker = checks(site)["Worker"]
    assert (worker["level"], cause in worker["summary"]) == ("failure", True)


def test_with_no_worker_the_agent_is_told_that_nothing_has_begun(site):
    site.worker.stop()
    assert_not_ready(site, "No worker is running")

    works = [site.work("note"), site.work("ticket")]
    for work in works:
        assert work.ask() == "pending"
        assert "has not begun" in work.response.text
    site.mend()
    assert [work.ends() for work in works] == ["succeeded", "succeeded"]
    assert site.work("note").ask() == "accepted"


def test_a_worker_that_beats_but_cannot_take_jobs(site):
    queue = keys.RQ_QUEUE + keys.QUEUES["live"]
    site.redis.client.set(queue, "not a list")
    assert_not_ready(site, "takes no live jobs: ResponseError: WRONGTYPE")
    site.redis.client.delete(queue)
    site.wait_until_ready()


def test_a_worker_with_no_slot_left(site):
    held = site.in_flight("ticket")
    site.call("payment", {"reference": "a"}, new_call_id())
    assert_not_ready(site, "no slot left. Most are held by default:ticket")
    held.gate.set()
    site.wait_until_ready()


def test_a_python_process_that_cannot_start(site):
    child = site.finished(site.call("healthy_lookup")).outcome.data["pid"]
    # Only the worker's child fails to import it, so that `doctor` gets as far as the worker.
    file = site.folder / "tools" / "picky.py"
    file.write_text(f"import os\nassert os.getppid() != {site.worker.child.pid}, 'no licence'\n")
    psutil.Process(child).kill()

    assert_not_ready(site, "picky.py:2: It cannot be imported: AssertionError: no licence")
    refused = site.finished(site.call("healthy_action", {}, new_call_id()))
    assert (refused.status, "no licence" in refused.outcome.detail) == ("failed", True)
    assert site.work("patient_ticket").ask() == "succeeded"
    file.unlink()
    site.wait_until_ready()
    assert site.finished(site.call("healthy_lookup")).status == "succeeded"


def test_doctor_names_a_python_tool_that_is_kept_apart(site):
    site.call("exit")
    until(lambda: "Python tools" in checks(site))
    assert "exit" in checks(site)["Python tools"]["summary"]
    assert requests.get(f"{site.url}/readyz").ok

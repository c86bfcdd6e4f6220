"""What a call remembers is what its latest lookup found, so the wrong visit is never cancelled."""

import threading

import pytest

from tests.support.hooks import ok, save_tool, unique
from tests.support.replies import result, run_id, status
from tests.support.upstream import Respond
from tests.support.waiting import until

FINDERS = ("http", "zap")


class Clinic:
    """A lookup that remembers `event_id`, and a cancellation that reads it."""

    def __init__(self, host, system, call_id, style="http", **lookup):
        self.host, self.system, self.call_id, self.style = host, system, call_id, style
        self.path = unique("/clinic")
        url = system.url + self.path
        self.finder = save_tool(
            host,
            kind="lookup",
            parameters={"who": {"type": "string"}},
            remember={"event_id": "id"},
            **{style: {"url": f"{url}/find/{{who}}" if style == "http" else f"{url}/find"}},
            **{"deadline": 10, **lookup},
        )
        request = {"method": "POST", "url": f"{url}/cancel/{{event_id}}"}
        self.canceller = save_tool(host, deadline=10, http=request)
        system.on(f"{self.path}/cancel", {"cancelled": True})

    def will_find(self, found, **options):
        body = found if self.style == "http" else {"result": found}
        self.system.on(f"{self.path}/find", Respond(body, **options))

    def use(self, tool, **arguments):
        return until(lambda: self.host.call(tool, arguments, self.call_id))  # Until it is known.

    def find(self, who, found, **options):
        self.will_find(found, **options)
        return self.use(self.finder, who=who)

    def cancel(self, **arguments):
        return self.use(self.canceller, **arguments)

    @property
    def cancelled(self):
        return [
            sent.path.rpartition("/")[2] for sent in self.system.received(f"{self.path}/cancel")
        ]


@pytest.fixture
def gate():
    gate = threading.Event()
    yield gate
    gate.set()


@pytest.mark.parametrize("style", FINDERS)
@pytest.mark.parametrize("second", [{"found": {}}, {"found": {}, "status": 404}])
def test_after_a_lookup_that_finds_nothing_or_fails_nothing_is_cancelled(
    host, system, call_id, style, second
):
    clinic = Clinic(host, system, call_id, style, timeout=1)
    assert status(clinic.find("dana", {"id": "visit-1"})) == "succeeded"
    clinic.find("sam", **second)

    assert status(clinic.cancel()) == "failed"
    assert clinic.cancelled == []


@pytest.mark.parametrize("style", FINDERS)
def test_while_a_lookup_is_pending_nothing_is_cancelled(host, system, call_id, gate, style):
    clinic = Clinic(host, system, call_id, style, deadline=0.3)
    host.finished(clinic.find("dana", {"id": "visit-1"}))
    second = clinic.find("sam", {"id": "visit-2"}, gate=gate)

    assert (status(second), status(clinic.cancel())) == ("pending", "failed")
    gate.set()
    host.finished(second)
    clinic.cancel()
    assert clinic.cancelled == ["visit-2"]


@pytest.mark.parametrize(("second", "expected"), [({}, []), ({"id": "visit-2"}, ["visit-2"])])
def test_a_lookup_that_ends_after_a_later_one_is_not_remembered(
    host, system, call_id, gate, second, expected
):
    clinic = Clinic(host, system, call_id, deadline=0.3)
    first = clinic.find("dana", {"id": "visit-1"}, gate=gate)
    until(lambda: system.received(f"{clinic.path}/find"))
    host.finished(clinic.find("sam", second))
    gate.set()
    assert host.finished(first).status == "succeeded"

    clinic.cancel()
    assert clinic.cancelled == expected


@pytest.mark.parametrize("has_call_id", [True, False])
def test_cmnds_own_memory_is_told_to_forget(host, system, call_id, has_call_id):
    clinic, memory = Clinic(host, system, call_id), {}

    def use(tool, **props):
        props |= {"conversationId": call_id} if has_call_id else {}
        body = {"toolName": tool, "props": props, "memory": memory}
        reply = until(lambda: host.call(tool, body, path="/cmnd/run-cmnd-tool"))
        memory.update(reply.json().get("memory", {}))
        return reply

    clinic.will_find({"id": "visit-1"})
    use(clinic.finder, who="dana")
    assert memory == {"event_id": "visit-1"}
    clinic.will_find({})
    use(clinic.finder, who="sam")

    assert status(use(clinic.canceller)) == "failed"
    assert clinic.cancelled == []


def test_cancelling_a_second_visit_is_not_taken_for_a_repeat(host, system, call_id):
    clinic = Clinic(host, system, call_id)
    clinic.find("dana", {"id": "visit-1"})
    clinic.cancel()
    clinic.find("dana", {"id": "visit-1"})
    assert "already" in result(clinic.cancel())

    clinic.find("sam", {"id": "visit-2"})

    assert status(clinic.cancel()) == "needs_confirmation"
    assert status(clinic.cancel(confirmed=True)) == "succeeded"
    assert clinic.cancelled == ["visit-1", "visit-2"]


def test_a_replay_cancels_the_visit_that_its_run_was_about(host, system, call_id):
    clinic = Clinic(host, system, call_id)
    system.on(f"{clinic.path}/cancel", Respond(status=403), {"cancelled": True})
    clinic.find("dana", {"id": "visit-1"})
    failed = clinic.cancel()
    clinic.find("sam", {"id": "visit-2"})

    host.finished(ok(host.api("POST", f"/runs/{run_id(failed)}/replay"), 202)["id"])

    assert clinic.cancelled == ["visit-1", "visit-1"]


def test_a_replayed_lookup_does_not_change_what_its_call_remembers(host, system, call_id):
    clinic = Clinic(host, system, call_id)
    failed = host.finished(clinic.find("dana", {}, status=403))
    clinic.find("sam", {"id": "visit-2"})
    clinic.will_find({"id": "visit-1"})

    host.finished(ok(host.api("POST", f"/runs/{failed.id}/replay"), 202)["id"])

    clinic.cancel()
    assert clinic.cancelled == ["visit-2"]

"""What steps send, in which order, and what the agent and the builder are told."""

import threading

import pytest

from connector.tools.tool import Origin
from tests.console.visitors import signed_in_as
from tests.steps.conftest import MANUAL
from tests.support.deployment import new_call_id
from tests.support.hooks import ok, refusal, unique
from tests.support.upstream import Respond
from tests.support.waiting import until

CALLER = "+12025550142"
PIN = "48151623"


@pytest.mark.parametrize(
    ("users", "user", "urgent"),
    [({"users": [{"id": 7}]}, 7, False), ({"users": []}, 1, True), (Respond(status=403), 1, True)],
)
def test_the_manuals_after_hours_ticket(host, system, users, user, urgent):
    system.log.clear()
    system.on("/users", users)
    system.on("/tickets", {"id": 41})
    system.on("/pages", {"sent": True})

    arguments = {"problem": "No heat", "urgent": urgent, "caller": CALLER}
    run = host.finished(host.call("open_ticket", arguments, new_call_id()))

    assert len(MANUAL.splitlines()) < 30
    assert (run.status, run.outcome.data) == ("succeeded", {"ticket": 41})
    assert system.received("/users")[0].query == {"phone": [CALLER]}
    [ticket] = system.received("/tickets")
    assert ticket.json == {"summary": "No heat", "user": user}
    assert ticket.headers["Authorization"] == "Bearer desk-secret-value"
    pages = [page.json for page in system.received("/pages")]
    assert pages == [{"text": "Ticket 41: No heat"}] * urgent
    assert run.steps[-1].note == (None if urgent else "Its condition was not met: urgent")


def test_each_step_has_its_own_key_and_reads_the_earlier_ones(job):
    assert job.ask("order", pin=PIN) == "succeeded"

    assert job.paths == ["stock", "pay", "slot", "ship"]
    assert job.received("ship")[0].json == {"paid": "pay", "at": "slot", "pin": PIN}
    assert not job.received("stock")[0].query, "an argument went where it was not asked for"
    assert len({each.headers["Idempotency-Key"] for each in job.received()}) == 4
    assert (job.run.outcome.data, job.run.values, job.run.progress) == ({"id": "ship"}, None, None)


def test_lookups_that_do_not_read_each_other_run_at_once_with_no_worker(host, job):
    together = threading.Barrier(3, timeout=10)
    for name in "abc":
        job.on(name, lambda request, name=name: {"id": name, "place": together.wait()})
    job.on("after_a", {"id": "after"})

    with host.worker.paused():
        assert job.ask("survey") == "succeeded"

    assert host.finished(job.run_id).outcome.data == {"found": ["after", "b", "c"]}


def test_an_optional_lookup_that_hangs_is_left_out(job):
    gate = threading.Event()
    job.on("c", Respond({}, gate=gate))

    assert (job.ask("survey"), job.ends()) == ("succeeded", "succeeded")

    gate.set()
    assert job.run.outcome.data == {"found": ["after_a", "b"]}
    assert "optional step `c` failed" in job.run.warnings[0]


def test_an_empty_lookup_is_not_blamed_on_spelling(job):
    job.on("stock", Respond(status=204))

    assert job.ask("order") == "failed"

    assert "The step `stock` gave no result." in job.run.outcome.detail


def test_a_failure_before_any_action_is_only_failed(job):
    job.on("pay", Respond(status=402), {"id": "pay"})

    assert job.ask("order") == "failed"
    assert job.run.values is None
    assert job.ask("order") == "succeeded"
    assert job.paths == ["stock", "pay", "stock", "pay", "slot", "ship"]


def test_a_repeat_of_a_partial_run_does_only_the_rest(host, job):
    job.on("ship", Respond({"error": "No van"}, 409), {"id": "ship"})

    assert job.ask("order") == "partial"
    first = job.run_id
    assert "Done: pay. Not done: ship." in job.reply.text
    assert "No van" in job.reply.text
    assert job.run.needs_person
    assert job.ask("order", pin=PIN) == "needs_confirmation"

    assert job.ask("order") == "succeeded"
    assert job.paths == ["stock", "pay", "slot", "ship", "slot", "ship"]
    assert job.received("ship")[1].json["paid"] == "pay"
    assert (host.run(first).trouble, host.run(first).values) == (None, None)
    assert "run.partial" in host.events_of(first)


def test_a_partial_run_that_is_repeated_by_its_key_does_the_rest_unasked(host, job):
    job.on("ship", Respond({"error": "No van"}, 409), {"id": "ship"})

    def ask():
        reply = host.call("order", {"key": job.key}, headers={"Idempotency-Key": job.key})
        return reply.headers["X-Connector-Status"]

    assert ask() == "partial"
    until(lambda: ask() != "partial")  # Until the first answer is noted, it is given again.
    assert ask() == "succeeded"
    assert job.paths.count("pay") == 1


def test_a_partial_run_is_replayed_with_its_sensitive_values_once(host, job):
    job.on("ship", Respond(status=409), {"id": "ship"})
    assert job.ask("order", pin=PIN) == "partial"

    later = ok(job.post("replay"), 202)["id"]

    assert host.finished(later).status == "succeeded"
    assert ok(job.post("replay"), 202)["id"] == later
    assert [each.json["pin"] for each in job.received("ship")] == [PIN, PIN]
    assert len(job.received("pay")) == 1


def test_a_partial_run_that_was_dealt_with_does_nothing_more(job):
    job.on("ship", Respond(status=409))
    assert job.ask("order") == "partial"

    ok(job.post("dismiss"))

    assert (job.run.values, job.run.progress) == (None, None)
    assert refusal(job.post("replay"), 409)["code"] == "values_not_kept"
    assert job.ask("order") == "partial"
    assert job.paths == ["stock", "pay", "slot", "ship"]


def test_subscribers_to_failures_hear_of_a_partial_run(host, system, job):
    wanted = {"url": f"{system.url}/{job.key}/events", "events": ["run.failed"], "tool": "order"}
    subscription = ok(host.api("POST", "/subscriptions", wanted), 201)
    job.on("ship", Respond(status=409))

    job.ask("order")

    assert until(lambda: job.received("events"))[0].json["type"] == "run.partial"
    host.api("DELETE", f"/subscriptions/{subscription['id']}")


def test_settling_an_unknown_step_lets_the_rest_go_on(job):
    job.on("pay", Respond(drop=True))
    assert [job.ask("order"), job.ask("order")] == ["unknown"] * 2

    ok(job.post("settle", status="succeeded", note='{"id": "by hand"}'))

    assert job.ends() == "succeeded"
    assert job.paths == ["stock", "pay", "slot", "ship"]
    assert job.received("ship")[0].json["paid"] == "by hand"
    assert (job.run.trouble, job.run.ring_back) == (None, "unsure")


def test_a_later_step_settled_as_failed_leaves_the_run_partial(host, job):
    job.on("ship", Respond(status=500), {"id": "ship"})
    assert job.ask("order") == "unknown"

    assert ok(job.post("settle", status="failed"))["status"] == "partial"

    assert job.run.needs_person
    assert host.finished(ok(job.post("replay"), 202)["id"]).status == "succeeded"
    assert job.paths == ["stock", "pay", "slot", "ship", "slot", "ship"]


def test_a_long_wait_before_a_retry_repeats_the_lookups_and_no_action(job):
    job.on("ship", Respond(status=429, headers={"Retry-After": 1}), {"id": "ship"})

    assert job.ask("order") == "succeeded"

    assert job.paths == ["stock", "pay", "slot", "ship", "slot", "ship"]
    assert len({each.headers["Idempotency-Key"] for each in job.received("ship")}) == 1


def test_the_steps_of_a_tool_within_a_tool_are_each_done_once(job):
    job.on("ship", Respond(status=409), {"id": "ship"})

    assert job.ask("nested") == "partial"
    assert "Done: inner / pay. Not done: inner / ship, mail." in job.reply.text
    assert job.ask("nested") == "succeeded"

    assert job.paths == ["stock", "pay", "slot", "ship", "slot", "ship", "mail"]
    assert job.received("mail")[0].json == {"shipped": "ship"}


def test_a_tool_step_keeps_its_tools_prerequisites_and_confirmation(job):
    job.on("log_in", {"valid": True, "token": "session-token-1"})

    assert job.ask("refund_and_stamp") == "invalid"
    assert job.ask("log_in") == "succeeded"
    assert job.ask("refund_and_stamp") == "needs_confirmation"
    assert job.ask("refund_and_stamp", confirmed=True) == "succeeded"

    assert job.paths == ["log_in", "refund", "stamp"]
    assert job.received("stamp")[0].headers["Idempotency-Key"] == f"{job.run_id}-2"


@pytest.mark.parametrize("valid", [True, False])
def test_an_earlier_step_meets_a_prerequisite_only_with_a_yes(job, valid):
    job.on("log_in", {"valid": valid, "token": "session-token-2"})
    job.ask("log_in_and_refund")

    assert job.ask("log_in_and_refund", confirmed=True) == ("succeeded" if valid else "failed")

    sessions = [each.headers["X-Session"] for each in job.received("refund")]
    assert sessions == ["session-token-2"] * valid
    assert "session-token-2" not in job.run.steps_json


def test_a_run_uses_the_tools_that_it_was_accepted_with(host, system, job):
    inner, outer = unique("inner"), unique("outer")

    def save(name, **keys):
        source = {"description": "For a test.", "deadline": 0.2, **keys}
        host.host.catalog.save(name, source, Origin.CONSOLE, "a test")

    save(inner, http=f"{system.url}/{job.key}/old")
    save(outer, steps=[{"tool": inner}])
    with host.worker.paused():
        assert job.ask(outer) == "pending"
        save(inner, http=f"{system.url}/{job.key}/new")
        save(unique("later"), steps=[{"tool": inner}])

    assert (job.ends(), job.paths) == ("succeeded", ["old"])


def test_a_tool_made_with_the_api_key_gains_nothing_through_a_step(host, system, job):
    job.on("log_in", {"valid": True, "token": "session-token-3"})
    name, given = unique("tool"), {"key": job.key}
    steal = {"http": {"url": f"{system.url}/{job.key}/out", "body": {"all": "{it}"}}}

    def save(*steps):
        source = {"description": "For a test.", "deadline": 15, "steps": steps}
        return host.api("PUT", f"/tools/{name}", source)

    assert "only on a call" in str(refusal(save({"tool": "refund", "with": given}), 422))
    ok(save({"id": "it", "tool": "log_in", "with": given}, steal))

    assert job.ask(name) == "succeeded"
    assert b"session-token-3" not in job.received("out")[0].body
    assert [bool(step.address) for step in job.run.steps] == [False, True]


def test_each_step_is_shown_masked_and_a_viewer_sees_no_address(host, system, job):
    job.on("pay", {"id": "pay", "access_token": "a-token-in-a-reply"})
    job.on("ship", Respond({"error": f"Bad {PIN} a-token-in-a-reply"}, 400))
    job.ask("order", pin=PIN)

    shown = host.api("GET", f"/runs/{job.run_id}")
    page = signed_in_as(host, default="editor").read(f"/runs/{job.run_id}")
    viewed = signed_in_as(host, default="viewer").read(f"/runs/{job.run_id}")
    printed = host.cli("runs", "show", job.run_id).stdout

    pay = ok(shown)["steps"][1]
    assert (pay["address"], pay["status"]) == (f"POST {system.url}/{job.key}/pay", "succeeded")
    assert (pay["request"]["body"]["item"], pay["reply"]["id"]) == ("stock", "pay")
    for text in (shown.text, page, viewed, printed):
        assert "stock" in text
        assert PIN not in text
        assert "typed-in" not in text
        assert "a-token-in-a-reply" not in text
        assert (system.url in text) == (text is not viewed)
    assert "Do the rest" in page


def test_trying_a_tool_shows_its_steps(host, job):
    form = {"mode": "real", "argument.key": job.key, "call_id": job.call_id}

    page = signed_in_as(host, default="editor").post("/tools/survey/try", form).text
    printed = host.cli("try", "order", f"key={job.key}", "--run").stdout

    assert f"/{job.key}/after_a" in page
    assert f"/{job.key}/ship" in printed


def test_each_zap_step_is_sent_a_sample(host, job):
    job.system.on("/", {"status": "success"})

    signed_in_as(host, default="editor").post("/tools/zaps/sample")

    [second] = [each.json for each in job.system.log if b"sample after" in each.body]
    assert second["arguments"].keys() == {"after"}
    assert second["tool"] == "zaps.second"


def test_erasing_a_caller_empties_the_steps_and_drops_the_kept_values(host, job):
    job.on("pay", {"id": "pay", "name": "A Caller"})
    job.on("ship", Respond(status=409))
    assert job.ask("order", caller="+12025550177") == "partial"
    assert "A Caller" in job.run.steps_json

    assert host.cli("erase", "+12025550177", "--yes").returncode == 0

    assert "A Caller" not in job.run.steps_json
    assert (job.run.values, job.run.progress) == (None, None)


def test_a_failed_second_login_locks_the_tools_that_need_it_again(job):
    job.on("log_in", {"valid": True, "token": "session-token-4"}, Respond(status=401))
    assert [job.ask("log_in"), job.ask("log_in")] == ["succeeded", "failed"]

    assert job.ask("refund") == "invalid"
    assert "log_in must succeed first" in job.reply.text

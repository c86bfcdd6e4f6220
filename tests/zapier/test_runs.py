"""Run Tool, Tool Finished, Result Not Heard and Find Run."""

import threading
import uuid

import pytest

from tests.support.deployment import new_call_id
from tests.support.replies import run_id, status
from tests.support.upstream import Respond
from tests.support.waiting import until
from tests.zapier.runtime import EDITOR, StepError

ACTION = "creates.run_tool"


def order(**changes):
    return {"tool": "order", "argument_party": "4", "unique_key": uuid.uuid4().hex, **changes}


def test_a_slow_tool_pauses_the_zap_and_resumes_it_with_the_result(zapier, orders):
    gate, inputs = threading.Event(), order()
    orders.on("/orders", Respond({"number": 7}, gate=gate))
    step = zapier.act("run_tool", **inputs)
    assert step.paused
    with pytest.raises(StepError, match="still running"):
        step.resume({"id": step.output["id"], "status": "succeeded", "result": "forged"})
    gate.set()
    run = step.finish()
    assert (run["status"], run["result"]) == ("succeeded", {"number": 7})
    assert run.keys() == zapier.sample(ACTION).keys()
    assert zapier.act("run_tool", **inputs).finish() == run
    assert len(orders.log) == 1


def test_a_slow_failure_fails_the_step_and_a_replay_tries_again(zapier, orders):
    gate, inputs = threading.Event(), order()
    orders.on("/orders", Respond({}, 409, gate=gate), {"number": 8})
    step = zapier.act("run_tool", **inputs)
    gate.set()
    assert step.paused
    with pytest.raises(StepError, match=r"^AppError.*order failed.*We are sold out"):
        step.finish()
    assert zapier.act("run_tool", **inputs).finish()["result"] == {"number": 8}


def test_an_unknown_outcome_fails_the_step_and_a_replay_does_not_repeat_it(zapier, orders):
    orders.on("/orders", Respond({}, 500))
    inputs = order(unique_key="Zoë\n{{bundle.x}}")
    for _ in range(2):
        with pytest.raises(StepError, match="may or may not have gone through"):
            zapier.act("run_tool", **inputs).finish()
    assert len(orders.log) == 1


def test_a_step_that_does_not_wait_goes_on_at_once(zapier, host, orders):
    step = zapier.act("run_tool", **order(wait="false"))
    assert not step.paused
    assert host.finished(step.output["id"]).outcome.data == {"number": 4821}


def test_the_step_has_the_tools_own_fields_and_untidy_values_are_cleaned(zapier, orders):
    fields = zapier.fields(ACTION, "input", tool="order")
    assert fields["argument_party"]["required"]
    assert fields["argument_party"]["helpText"].startswith("How many people.")
    assert fields["argument_area"]["choices"] == ["inside", "terrace"]
    assert not fields["argument_address__zip"]["required"]
    sku, count = (child["key"] for child in fields["argument_lines"]["children"])
    given = {
        "argument_sms": "off",
        "argument_wait": "no",
        "argument_area": "",
        "argument_tags": ["a", "", "b"],
        "argument_address__zip": "02134",
        "argument_address__city": "Boston",
        "argument_lines": [{sku: "A-1", count: "2"}, {sku: "", count: None}],
    }
    assert set(given) < set(fields)
    zapier.act("run_tool", **order(**given)).finish()
    zapier.act("run_tool", **order(argument_address__zip="", argument_address__city="")).finish()
    assert [request.json for request in orders.log] == [
        {
            "party": 4,
            "sms": False,
            "wait": "no",
            "tags": ["a", "b"],
            "address": {"zip": "02134", "city": "Boston"},
            "lines": [{"sku": "A-1", "count": 2}],
        },
        {"party": 4, "sms": True},
    ]
    outputs = zapier.fields(ACTION, "output", tool="order")
    assert {"id", "arguments__party", "result__number"} <= set(outputs)


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"argument_party": "3.7"}, "party"),
        ({"unique_key": " "}, "Unique Key is empty"),
        ({"tool": "gone"}, "no tool named"),
    ],
)
def test_a_bad_value_is_named_and_nothing_runs(zapier, orders, changes, why):
    with pytest.raises(StepError, match=f"^AppError.*{why}"):
        zapier.act("run_tool", **order(**changes))
    assert not orders.log


@pytest.mark.parametrize(
    "words",
    ["Hi {{bundle.authData.api_key}}", r"a \{{{ process.env.HOME }}} \u007b", 'Zoë "🙂" {{name}}'],
)
def test_a_persons_text_arrives_as_it_was_typed(zapier, words):
    run = zapier.act("run_tool", tool="echo", argument_words=words).finish()
    assert run["result"] == {"words": words}
    assert zapier.search("find_run", by="id", run_id=words) == []
    assert zapier.search("find_call", search=words) == []


def test_an_editor_test_runs_a_lookup_but_an_action_only_when_asked(zapier, orders):
    looked_up = zapier.act("run_tool", EDITOR, tool="echo", argument_words="Hi").output
    assert looked_up["result"] == {"words": "Hi"}
    sample = zapier.act("run_tool", EDITOR, **order(test_for_real="false")).output
    assert not orders.log
    real = zapier.act("run_tool", EDITOR, **order(test_for_real=True))
    assert not real.paused
    assert real.output["result"] == {"number": 4821}
    assert sample.keys() == real.output.keys()
    assert zapier.act("run_tool", EDITOR, **order()).output["result"] == {"number": 4821}
    assert len(orders.log) == 1


def test_tool_finished_fires_for_the_chosen_tool_and_status(zapier, host, orders):
    inputs, trigger = {"tool": "order", "status": "failed"}, "triggers.tool_finished"
    orders.on("/orders", {"number": 1}, Respond({}, 409))
    with (
        zapier.switch_on("tool_finished", **inputs) as failures,
        zapier.switch_on("tool_finished", tool="order", status="") as every,
    ):
        assert host.finished(host.call("hurried", {}, new_call_id())).status == "failed"
        ids = [run_id(host.call("order", {"party": 2}, new_call_id())) for _ in range(2)]
        live = failures.next()
        assert {every.next()["id"], every.next()["id"]} == set(ids)
    assert (live["id"], live["error"]) == (ids[1], "We are sold out.")
    listed = zapier.results(trigger, "performList", inputs, meta=EDITOR)[0]
    assert listed["id"] == live["id"]
    never = {"tool": "echo", "status": "unknown"}
    [made_up] = zapier.results(trigger, "performList", never, meta=EDITOR)
    assert (made_up["status"], list(made_up["arguments"])) == ("unknown", ["words"])
    assert live.keys() == listed.keys() == made_up.keys() == zapier.sample(trigger).keys()


def test_result_not_heard_fires_for_an_answer_that_came_too_late(zapier, host):
    trigger = "triggers.result_not_heard"
    with (
        zapier.switch_on("tool_called", tool="hurried") as handler,
        zapier.switch_on("result_not_heard", tool="hurried") as unheard,
    ):
        reply = host.call("hurried", {}, new_call_id(), headers={"X-Caller": "+12025550142"})
        assert status(reply) == "pending"
        zapier.act("answer_tool_call", run_id=handler.next()["run_id"], result="Booked.")
        live = unheard.next()
    assert (live["result"], live["caller"], live["heard"]) == ("Booked.", "+12025550142", False)
    [listed] = zapier.results(trigger, "performList", {"tool": "hurried"}, meta=EDITOR)
    assert listed == live
    assert live.keys() == zapier.sample(trigger).keys()


def test_find_run_gives_the_match_or_nothing(zapier):
    run = zapier.act("run_tool", tool="echo", argument_words="Find me").finish()
    assert zapier.search("find_run", by="id", run_id=f" {run['id']} ") == [run]
    assert zapier.search("find_run", by="newest", tool="echo", status="succeeded") == [run]
    assert zapier.search("find_run", by="id", run_id="", tool="echo") == []
    assert run["id"] in zapier.dropdown("runs")
    assert run.keys() == zapier.sample("searches.find_run").keys()


def test_find_run_searches_arguments_and_never_with_a_blank(zapier):
    run = zapier.act("run_tool", tool="echo", argument_words="Ring (312) 555-0166").finish()
    until(lambda: zapier.search("find_run", by="search", search="+13125550166") == [run])
    assert zapier.search("find_run", by="search", search="ring", since="tomorrow") == []
    assert zapier.search("find_run", by="search", search=" ", tool="echo") == []


def test_a_failed_action_needs_a_person_until_a_zap_dismisses_it(zapier, host, orders):
    def waiting():
        return [run["id"] for run in zapier.search("find_run", by="needs_person", tool="order")]

    orders.on("/orders", Respond("full", 422))
    run_id = host.finished(host.call("order", {"party": 41})).id
    zapier.act("dismiss_run", EDITOR, run_id=run_id)
    until(lambda: run_id in waiting())
    assert zapier.act("dismiss_run", run_id=run_id).output["id"] == run_id
    until(lambda: run_id not in waiting())


def test_a_zap_replays_an_inbox_item_and_marks_its_caller_as_rung_back(zapier, host, orders):
    def listed(kind):
        return [item["id"] for item in zapier.search("find_inbox_items", kind=kind)]

    orders.on("/orders", Respond("full", 422), {"number": 9})
    run_id = host.finished(host.call("order", {"party": 42})).id
    replay = {"kind": "failed", "action": "replay", "ids": [run_id]}
    zapier.act("clear_inbox_items", EDITOR, **replay)
    until(lambda: run_id in listed("failed"))
    zapier.act("clear_inbox_items", **replay)
    until(lambda: run_id in listed("ring_back"))
    zapier.act("clear_inbox_items", kind="ring_back", action="rung_back", ids=[run_id])
    until(lambda: run_id not in listed("ring_back") + listed("failed"))


def test_erase_caller_erases_only_when_it_is_no_rehearsal(zapier, host):
    def found():
        return zapier.search("find_run", by="search", search="+13125550177")

    def erase(meta, number):
        return zapier.act("erase_caller", meta, number=number).output

    for caller in ("+13125550177", "+13125550178"):
        host.call("echo", {"words": "hello"}, new_call_id(), headers={"X-Caller": caller})
    until(lambda: found() and zapier.search("find_run", by="search", search="+13125550178"))
    assert erase(EDITOR, "+13125550178") == zapier.sample("creates.erase_caller")
    assert erase(None, "(312) 555-0177")["number"] == "+13125550177"
    # Its call is still open, and is found by the number until it ends.
    until(lambda: "3125550177" not in str(found()), 60)
    assert zapier.search("find_run", by="search", search="+13125550178")
    with pytest.raises(StepError, match=r"^AppError.*number"):
        erase(None, "Dana")

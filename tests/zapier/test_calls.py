"""Start Call, the call triggers, Send Message to Call, End Call and Find Call."""

import uuid
from datetime import UTC, datetime

import pytest

from tests.support.deployment import TOOL_TOKEN
from tests.support.vendors import AGENT_ID
from tests.support.waiting import until
from tests.zapier.calling import post, start_call_inputs
from tests.zapier.runtime import EDITOR, StepError

ACTION = "creates.start_call"


@pytest.fixture
def vapi(vendors):
    mock = vendors["vapi"]
    for record in (mock.dialled, mock.pushed, mock.hung_up):
        record.clear()
    return mock


def dialled(vendor):
    [call] = until(lambda: vendor.dialled)
    return call


def test_a_replayed_step_dials_once_and_resumes_with_the_analysis(zapier, host, vapi):
    variables = {"name": "Zoë {{bundle.inputData.to}}", "company": ""}
    inputs = start_call_inputs(variables=variables, timezone="", reference=None)
    step, replay = (zapier.act("start_call", **inputs) for _ in range(2))
    assert step.paused
    call = dialled(vapi)
    assert call.person == "+12025550142"
    assert variables.items() <= call.variables.items()
    post(host, *vapi.end_events(call.finish(summary="Wants a quote.", extracted={"rooms": 3})))

    ended = step.finish()
    assert (ended["outcome"], ended["summary"]) == ("completed", "Wants a quote.")
    assert (ended["extracted"], ended["reference"]) == ({"rooms": 3}, inputs["unique_key"])
    assert ended.keys() == zapier.sample(ACTION).keys()
    assert replay.finish() == ended
    much_later = zapier.act("start_call", **inputs)
    assert (much_later.paused, much_later.output) == (False, ended)
    assert len(vapi.dialled) == 1

    assert "extracted__rooms" in zapier.fields(ACTION, "output", **inputs)
    assert zapier.act("start_call", EDITOR, **inputs).output["extracted"]["rooms"] == 3
    for search in (ended["id"], call.id, inputs["unique_key"], "202-555-0142"):
        assert zapier.search("find_call", search=search)[0] == ended
    assert zapier.search("find_call", search=" ") == []


def test_a_dial_is_not_a_tool_that_finished(zapier, host, vapi):
    with zapier.switch_on("tool_finished") as zap:
        step = zapier.act("start_call", **start_call_inputs())
        post(host, *vapi.end_events(dialled(vapi).finish()))
        step.finish()
        host.call("echo", {"words": "after the dial"})
        assert zap.next()["tool"] == "echo"
    listed = zapier.results("triggers.tool_finished", "performList", {}, meta=EDITOR)
    assert "connector.dial" not in [run["tool"] for run in listed]


def test_a_call_that_nobody_answers_resumes_the_zap(zapier, host, vapi):
    step = zapier.act("start_call", **start_call_inputs())
    post(host, *vapi.end_events(dialled(vapi).finish("no_answer")))
    assert step.finish()["outcome"] == "no_answer"


def test_a_call_whose_end_is_never_reported_resumes_the_zap(zapier, vapi):
    step = zapier.act("start_call", **start_call_inputs())
    dialled(vapi).finish(summary="Call back on Friday.", extracted={"day": "Friday"})
    ended = step.finish()
    assert (ended["summary"], ended["extracted"]) == ("Call back on Friday.", {"day": "Friday"})


def test_a_dial_that_the_platform_refuses_fails_the_step_and_can_be_replayed(zapier, vapi):
    inputs = start_call_inputs()
    with pytest.raises(StepError, match=r"^AppError.*Nobody was dialled.*No such phone number"):
        zapier.act("start_call", **inputs | {"from": str(uuid.uuid4())}).finish()
    assert not vapi.dialled
    zapier.act("start_call", **inputs)
    assert dialled(vapi).person == "+12025550142"


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"to": "555-0142"}, "area code"),
        ({"unique_key": ""}, "Unique Key is empty"),
        ({"platform": "flowbot"}, "FlowbotAI"),
    ],
)
def test_a_call_that_cannot_be_made_says_why(zapier, vapi, changes, why):
    with pytest.raises(StepError, match=f"^AppError.*{why}"):
        zapier.act("start_call", **start_call_inputs(**changes))
    assert not vapi.dialled


def test_an_editor_test_gives_a_full_sample_and_dials_only_when_asked(zapier, host, vapi):
    inputs = start_call_inputs(test_for_real="false")
    sample = zapier.act("start_call", EDITOR, **inputs)
    assert all(sample.output[key] for key in ("outcome", "summary", "transcript", "to"))
    assert zapier.search("find_call", search=inputs["unique_key"]) == []
    real = zapier.act("start_call", EDITOR, **inputs | {"test_for_real": "true"})
    assert (sample.paused, real.paused) == (False, False)
    assert real.output["platform_call_id"] == dialled(vapi).id
    assert real.output.keys() == sample.output.keys()


def test_a_held_call_can_be_cancelled(zapier, vapi):
    hour = datetime.now(UTC).hour
    hours = f"{(hour + 3) % 24:02}:00-{(hour + 4) % 24:02}:00"
    step = zapier.act("start_call", **start_call_inputs(calling_hours=hours, timezone="UTC"))
    assert step.output["status"] == "scheduled"
    assert step.output["id"] in zapier.dropdown("open_calls")
    zapier.act("end_call", call_id=step.output["id"])
    assert step.finish()["end_reason"] == "cancelled"
    assert not vapi.dialled


def test_a_zap_speaks_into_a_call_then_ends_it(zapier, host, vapi):
    call = vapi.add_call()
    with zapier.switch_on("tool_called", tool="hurried") as zap:
        post(host, vapi.tool_call("hurried", {}, token=TOOL_TOKEN, call_id=call.id))
        call_id = zap.next()["call_id"]
    message = {"call_id": call_id, "message": "Paid {{bundle.x}}.", "respond": "false"}
    zapier.act("send_message", EDITOR, **message)
    zapier.act("end_call", EDITOR, call_id=call_id)
    assert (vapi.pushed, vapi.hung_up) == ([], [])

    sent = zapier.act("send_message", **message).output
    assert [(push.text, push.respond) for push in vapi.pushed] == [(message["message"], False)]
    assert sent["id"] in zapier.dropdown("live_calls")
    hung_up = zapier.act("end_call", call_id=sent["id"]).output
    assert vapi.hung_up == [call.id]
    assert sent.keys() == zapier.sample("creates.send_message").keys()
    assert hung_up.keys() == zapier.sample("creates.end_call").keys()

    post(host, *vapi.end_events(call.finish()))
    with pytest.raises(StepError, match=r"^HaltedError.*has ended"):
        zapier.act("send_message", **message)


def test_the_call_triggers_fire_once_for_the_calls_they_are_narrowed_to(zapier, host, vapi):
    wanted = {"platform": "vapi", "agent_id": AGENT_ID, "direction": "inbound"}
    other, call = vapi.add_call(agent_id="another-agent"), vapi.add_call()
    with (
        zapier.switch_on("call_started", **wanted) as starts,
        zapier.switch_on("call_ended", **wanted, outcome="") as ends,
    ):
        post(host, vapi.start_event(other), *vapi.end_events(other.finish()))
        until(lambda: starts.hooks and ends.hooks)
        post(host, vapi.start_event(call))
        live = {"call_started": starts.next()}
        post(host, *vapi.end_events(call.finish()) * 2)
        live["call_ended"] = ends.next()
    assert [hook.json["data"]["platform_call_id"] for hook in ends.hooks].count(call.id) == 1
    assert live["call_ended"]["summary"] == "They booked."
    for key, record in live.items():
        assert record["platform_call_id"] == call.id
        sample = zapier.sample(f"triggers.{key}")
        assert sample["status"] == record["status"]
        for inputs in (wanted, {"agent_id": "an agent with no calls"}):
            listed = zapier.results(f"triggers.{key}", "performList", inputs, meta=EDITOR)[0]
            assert listed.keys() == record.keys() == sample.keys()
            assert listed["agent_id"] == inputs["agent_id"]

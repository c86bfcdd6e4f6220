"""The recipes that are Zaps, with the steps that they give, in Zapier's own runtime."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.recipes.business import CALLER, phone_call
from tests.support.replies import result
from tests.support.waiting import until
from tests.zapier.calling import post, start_call_inputs
from tests.zapier.runtime import Zapier


@pytest.fixture(scope="module")
def zapier(deployment):
    with Zapier(deployment.url) as runtime:
        yield runtime


def test_a_zaps_ticket_has_its_number_read_back(deployment, zapier):
    added = deployment.cli("add", "zap-ticket")
    assert "Agent Calls a Tool, and choose `open_ticket`" in added.stdout, added.stderr
    until(lambda: deployment.api("GET", "/tools/open_ticket").ok)
    call = phone_call(deployment)
    with zapier.switch_on("tool_called", tool="open_ticket") as zap, ThreadPoolExecutor() as pool:
        given = {"name": "Test Caller", "problem": "No VPN"}
        waiting = pool.submit(call, "open_ticket", **given, urgency="URGENT ")
        asked = zap.next()
        zapier.act("answer_tool_call", run_id=asked["run_id"], result_fields={"ticket": "4821"})
        reply = waiting.result()
        reworded = call("open_ticket", **given | {"problem": "The VPN is down"})
    assert asked["arguments"] == {**given, "urgency": "urgent", "phone": CALLER}
    assert "Say: Your ticket number is 4 8 2 1." in result(reply)
    assert "4821" in result(reworded)
    assert len(zap.hooks) == 1


@pytest.mark.parametrize(
    ("outcome", "summary", "extracted"),
    [("completed", "Wants a quote.", {"interested": True}), ("no_answer", None, {})],
)
def test_a_new_leads_call_gives_what_the_crm_step_needs(
    deployment, zapier, vendors, outcome, summary, extracted
):
    vapi = vendors["vapi"]
    vapi.dialled.clear()
    inputs = start_call_inputs(unique_key=f"lead-{outcome}", variables={"first_name": "Test"})
    step = zapier.act("start_call", **inputs)
    [dialled] = until(lambda: vapi.dialled)
    assert dialled.variables["first_name"] == "Test"
    dialled.finish(outcome, summary="Wants a quote.", extracted={"interested": True})
    post(deployment, *vapi.end_events(dialled))

    call = step.finish()
    assert (call["outcome"], call["summary"] or None, call["extracted"]) == (
        outcome,
        summary,
        extracted,
    )

"""Add to Call List, Add to Do Not Call, Contact Finished, and Start Call's waits."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.call_lists.lists import Lists, numbers
from tests.support.waiting import until
from tests.zapier.calling import post, start_call_inputs
from tests.zapier.runtime import EDITOR, StepError


def in_days(days):
    return (datetime.now(UTC) + timedelta(days=days)).isoformat(timespec="seconds")


def test_a_zap_feeds_a_list_and_another_gets_each_result(zapier, host, vendors):
    vapi, [phone] = vendors["vapi"], numbers(1)
    call_list = Lists(host).new(platform="vapi", name="Web leads")
    call_list.do("start")
    assert zapier.dropdown("call_lists")[call_list.id] == "Web leads"
    inputs = {"list_id": call_list.id, "number": phone[2:], "variables": {"name": "Zoë"}}
    zapier.act("add_to_call_list", EDITOR, **inputs)
    assert call_list.contacts() == []

    with zapier.switch_on("contact_finished", list_id=call_list.id) as zap:
        added, replayed = (zapier.act("add_to_call_list", **inputs).output for _ in range(2))
        [call] = until(lambda: [call for call in vapi.dialled if call.person == phone])
        post(host, *vapi.end_events(call.finish(extracted={"rooms": 3})))
        contact = zap.next()

    assert (added["added"], replayed["left_out_as"]) == (True, "duplicate")
    assert (contact["id"], contact["outcome"]) == (added["id"], "completed")
    assert (contact["extracted"], contact["variables"]) == ({"rooms": 3}, {"name": "Zoë"})
    assert contact.keys() == zapier.sample("triggers.contact_finished").keys()
    fields = zapier.fields("triggers.contact_finished", "output", list_id=call_list.id)
    assert "extracted__rooms" in fields
    with pytest.raises(StepError, match=r"not added.*area code"):
        zapier.act("add_to_call_list", **inputs | {"number": "555-0142"})


@pytest.mark.parametrize("days", [0, 3])
def test_a_zap_goes_on_when_the_number_has_opted_out(zapier, vendors, days):
    [phone] = numbers(1)
    added = zapier.act("add_to_do_not_call", number=phone[2:]).output
    assert added.keys() == zapier.sample("creates.add_to_do_not_call").keys()
    ended = zapier.act("start_call", **start_call_inputs(to=phone, call_at=in_days(days))).finish()
    assert (ended["outcome"], ended["end_reason"]) == ("failed", "do_not_call")
    assert phone not in [call.person for call in vendors["vapi"].dialled]


def test_start_call_holds_the_call_until_its_time(zapier, host):
    moment = in_days(3)
    step = zapier.act("start_call", **start_call_inputs(call_at=moment))
    assert step.paused
    assert datetime.fromisoformat(step.output["scheduled_for"]) == datetime.fromisoformat(moment)
    host.api("POST", f"/calls/{step.output['id']}/end")
    assert step.finish()["end_reason"] == "cancelled"
    with pytest.raises(StepError, match="over 25 days away"):
        zapier.act("start_call", **start_call_inputs(call_at=in_days(40)))

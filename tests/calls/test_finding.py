"""Finding calls and their events again."""

import pytest

from tests.support.deployment import new_call_id
from tests.support.vendors import AGENT_ID, OUR_NUMBER
from tests.support.waiting import until

TOOLS = {"tools.yaml": "tools: {hours: {description: Give the hours., kind: lookup, reply: Nine.}}"}


def ids(calls):
    return [call.id for call in calls]


def test_a_call_is_found_by_either_id_and_by_its_whole_reference(site):
    call, theirs = site.dial(reference="lead 12")
    site.dial(reference="lead 12 b")
    for text in (call.id, f" {theirs.id} ", "lead 12"):
        assert ids(site.find(text)) == [call.id]
    assert site.find("lead") == site.find(" ") == []


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("+13125550101", "(312) 555-0101"),
        ("3125550102", "+1 312 555 0102"),
        ("13125550103", "312.555.0103"),
        ("(312) 555-0104", "13125550104"),
        ("+442079460105", "442079460105"),
    ],
)
def test_a_caller_is_found_however_the_number_was_sent_or_typed(site, stored, typed):
    call_id = new_call_id()
    site.use_tool("flowbot", call_id, "hours", caller=stored)
    call = site.known(call_id)
    assert ids(site.find(typed)) == [call.id]


@pytest.mark.parametrize("narrowed", [{}, {"number": "415 555 0199"}, {"reference": "paged"}])
def test_pages_list_each_call_once_newest_first(site, narrowed):
    made = [site.dial(to="+14155550199", reference="paged")[0] for _ in range(3)]
    site.settle()
    listed, cursor = [], None
    while cursor or not listed:
        asked = narrowed | {"cursor": cursor, "limit": 2}
        page = site.deployment.api("GET", "/calls", params=asked).json()
        listed, cursor = listed + [call["id"] for call in page["data"]], page["next_cursor"]
    assert listed[:3] == ids(reversed(made))
    whole = site.deployment.api("GET", "/calls", params=narrowed).json()["data"]
    assert listed == [call["id"] for call in whole]


def test_events_of_one_type_are_paged_as_they_were_delivered(site):
    vendor = site.vendors["livehub"]
    calls = [vendor.add_call().finish() for _ in range(3)]
    for call in calls:
        site.report(*vendor.end_events(call))
        site.ended(call.id)

    first = site.host.events.page(limit=2, types=["call.ended"])
    second = site.host.events.page(first.next_cursor, 2, ["call.ended"])

    expected = [site.ended(call.id) for call in reversed(calls)]
    assert [event["data"] for event in first.items + second.items] == expected
    assert second.next_cursor is None


def test_the_api_starts_a_call_once_and_shows_its_outcome(site):
    order = {"platform": "vapi", "agent_id": AGENT_ID, "to": "202 555 0177", "from": OUR_NUMBER}
    order["calling_hours"] = "any"
    first, again = (
        site.deployment.api("POST", "/calls", order, {"Idempotency-Key": "lead-77"}).json()
        for _ in range(2)
    )
    [theirs] = until(lambda: site.placed(site.calls.require(first["id"])))
    site.report(*site.vendors["vapi"].end_events(theirs.finish("voicemail")))
    shown = site.deployment.api("GET", f"/calls/{again['id']}").json()
    assert (shown["id"], shown["outcome"]) == (first["id"], "voicemail")
    listed = site.deployment.api("GET", "/agents").json()["data"]
    assert {"platform": "vapi", "id": AGENT_ID, "name": "Front desk"} in listed

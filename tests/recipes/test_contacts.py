"""The two recipes that greet a caller by name and log the call."""

import pytest

from tests.recipes.business import CALLER, ESCAPED, MARKUP, OTHER_CALLER
from tests.recipes.services.gohighlevel import GoHighLevel
from tests.recipes.services.hubspot import HubSpot
from tests.support.hooks import listed
from tests.support.upstream import Respond
from tests.support.waiting import until

RECIPES = {"hubspot": HubSpot, "gohighlevel-contacts": GoHighLevel}


@pytest.fixture
def crm(request, business):
    with RECIPES[request.param]() as mock:
        assert "Working" in business.add(request.param, mock, name="crm", agent="agent-1")
        yield mock


both = pytest.mark.parametrize("crm", RECIPES, indirect=True)
hubspot = pytest.mark.parametrize("crm", ["hubspot"], indirect=True)


def statuses(business, count):
    return [run["status"] for run in business.ended_runs("crm_log_call", count)]


@both
def test_a_known_caller_is_greeted_by_name_and_their_call_is_logged(business, crm):
    contact = crm.add_contact(CALLER, "Known")
    crm.add_contact("+12025550155")
    assert business.greeting() == ("agent-1", "Known")
    assert business.greeting(OTHER_CALLER) == ("agent-1", "there")
    assert business.greeting("+12025550155") == ("agent-1", "there")

    business.hang_up("Withheld.", "anonymous")
    business.hang_up(MARKUP)
    [run] = business.ended_runs("crm_log_call", 1)
    [(contact_id, text)] = crm.entries
    assert (contact_id, len(crm.contacts)) == (contact["id"], 2)
    assert ESCAPED in text
    assert run["id"] in text
    firings = until(
        lambda: len(found := listed(business, "/triggers/crm_log/firings")) > 1 and found
    )
    assert sorted(each["status"] for each in firings) == ["ran", "skipped"]


@both
def test_a_new_caller_becomes_one_contact_whatever_goes_wrong(business, crm):
    crm.garble("upsert", Respond(drop=True))
    crm.refuse("search", Respond({}, 429, {"Retry-After": "0"}), Respond({}, 503))
    for summary in ("First.", None, "Third."):
        business.hang_up(summary)

    assert statuses(business, 3) == ["succeeded"] * 3
    [contact] = crm.contacts
    assert [contact_id for contact_id, _ in crm.entries] == [contact["id"]] * 3


@both
def test_a_failed_search_adds_no_contact_and_a_lost_answer_no_second_entry(business, crm):
    crm.add_contact(CALLER, "Known")
    crm.refuse("search", Respond({"message": "Forbidden"}, 403))
    business.hang_up("First.")
    assert statuses(business, 1) == ["failed"]

    crm.garble("log_call", Respond(drop=True))
    business.hang_up("Second.")
    assert statuses(business, 2) == ["failed", "unknown"]
    assert (len(crm.contacts), len(crm.entries)) == (1, 1)


@hubspot
def test_hubspot_greets_no_one_by_a_name_that_may_be_anothers(business, crm):
    crm.add_contact("+44 20 2555 0142", "Abroad")
    assert business.greeting()[1] == "there"
    crm.add_contact("(202) 555-0142", "Mobile", "mobilephone")
    assert business.greeting()[1] == "Mobile"
    crm.add_contact("202.555.0142", "Colleague")
    assert business.greeting()[1] == "there"


@hubspot
def test_hubspots_207_with_errors_is_no_contact(business, crm):
    errors = {"status": "COMPLETE", "results": [], "errors": [{"message": "No such property."}]}
    crm.refuse("upsert", Respond(errors, 207))
    business.hang_up("First.")

    assert (statuses(business, 1), crm.entries) == (["failed"], [])

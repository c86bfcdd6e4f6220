"""The two help desk recipes."""

import pytest

from tests.recipes.business import CALLER, MARKUP, OTHER_CALLER
from tests.recipes.services.base import UNCLEAR_ENDS
from tests.recipes.services.desks import ConnectWise, Halo
from tests.support.replies import result, run_id, status
from tests.support.upstream import Respond

TICKET = {"name": "Test Caller", "problem": "The printer is jammed."}


@pytest.fixture(params=[Halo, ConnectWise])
def desk(request, business):
    with request.param() as mock:
        assert "Working" in business.add(mock.recipe, mock)
        yield mock


def test_one_ticket_is_opened_for_the_caller_and_its_number_read_back(business, desk):
    desk.add_person("(303) 555-0142", company=10)
    person = desk.add_person("(202) 555-0142", company=20)
    call, problem = business.caller(), f'" or id > 0 {MARKUP} ' + "and more " * 30

    opened = call(desk.tool, name='%" or 1=1 ' * 10, problem=problem)
    assert "Say: Your ticket number is 4 8 2 1." in result(opened)
    assert "4821" in result(call(desk.tool, **TICKET))
    assert desk.owners() == [(person, 20)]
    for part in (problem.strip(), CALLER, run_id(opened)):
        assert part in desk.tickets[0]["text"]


def test_a_ticket_is_opened_for_nobody_in_particular_when_in_doubt(business, desk):
    desk.add_person("2025550142", company=10)
    desk.add_person("202-555-0142", company=20)
    desk.add_person("2025550155", company=30)
    assert status(business.caller()(desk.tool, **TICKET)) == "succeeded"
    assert status(business.caller(OTHER_CALLER)(desk.tool, **TICKET)) == "succeeded"
    desk.refuse("search", Respond({"message": "Forbidden"}, 403))
    assert status(business.caller("+12025550155")(desk.tool, **TICKET)) == "succeeded"

    assert desk.owners() == [(None, None)] * 3
    assert status(business.caller(None)(desk.tool, **TICKET, phone='%" or 1=1')) == "invalid"


@pytest.mark.parametrize("end", UNCLEAR_ENDS)
def test_a_refusal_has_failed_and_an_unclear_end_stays_unknown(business, desk, end):
    call = business.caller()
    desk.refuse("open_ticket", Respond({"message": "The board is closed."}, 400))
    assert status(call(desk.tool, **TICKET)) == "failed"

    desk.garble("open_ticket", end)
    assert [status(call(desk.tool, **TICKET)) for _ in range(2)] == ["unknown", "unknown"]
    assert len(desk.tickets) == 1


def test_an_office_number_gives_a_connectwise_ticket_its_company(business):
    with ConnectWise() as desk:
        business.add(desk.recipe, desk)
        for _ in range(2):
            desk.add_person("2025550142", company=10)
        business.caller()(desk.tool, **TICKET)
        assert desk.owners() == [(None, 10)]

"""Each file of examples/recipes as it stands, with the Zap steps that docs/recipes.md gives."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.deployment import ROOT, Deployment, new_call_id
from tests.support.replies import data, result, status
from tests.support.upstream import Respond, Upstream
from tests.support.vendors import CALLER, Vendors
from tests.support.waiting import until
from tests.zapier.calling import post, start_call_inputs
from tests.zapier.runtime import Zapier


@pytest.fixture(scope="module")
def business():
    """The calendar, the CRM and the account system."""
    with Upstream() as server:
        yield server


@pytest.fixture(scope="module")
def vendors():
    with Vendors("vapi") as mocks:
        yield mocks


@pytest.fixture(scope="module")
def host(business, vendors):
    settings = vendors.environment | {"CONNECTOR_TOOLS": str(ROOT / "examples" / "recipes")}
    for name in ("calendar", "crm", "accounts"):
        settings[f"TOOL_SECRET_{name.upper()}_URL"] = f"{business.url}/{name}"
        settings[f"TOOL_SECRET_{name.upper()}_KEY"] = f"{name}-key"
    with Deployment(environment=settings) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def zapier(host):
    with Zapier(host.url) as runtime:
        yield runtime


def new_caller(host):
    """Calls tools as the agent of one phone call does, asking again while an answer is pending."""
    call_id = new_call_id()

    def call(tool, **arguments):
        while True:
            reply = host.call(tool, arguments, call_id, {"X-Caller": CALLER})
            if status(reply) != "pending":
                return reply

    return call


def test_an_after_hours_ticket_has_its_number_read_back(host, zapier):
    call = new_caller(host)
    with zapier.switch_on("tool_called", tool="open_ticket") as zap, ThreadPoolExecutor() as pool:
        waiting = pool.submit(call, "open_ticket", name="Dana", problem="No VPN", urgency="URGENT ")
        asked = zap.next()
        zapier.act("answer_tool_call", run_id=asked["run_id"], result_fields={"ticket": "4821"})
        reply = waiting.result()
        reworded = call("open_ticket", name="Dana", problem="The VPN is down")
    expected = {"name": "Dana", "problem": "No VPN", "urgency": "urgent", "phone": CALLER}
    assert asked["arguments"] == expected
    assert "Say: Your ticket number is 4 8 2 1." in result(reply)
    assert "4821" in result(reworded)
    assert len(zap.hooks) == 1


def test_a_slot_is_found_then_booked_after_another_was_taken(host, business):
    day = date.today() + timedelta(days=7)
    nine, ten, eleven = (
        datetime.combine(day, time(hour), ZoneInfo("America/Chicago")) for hour in (9, 10, 11)
    )
    slots = [{"start": at.isoformat(), "available": at != ten} for at in (nine, ten, eleven)]
    business.on("/calendar/slots", {"slots": slots})
    business.on("/calendar/bookings", Respond({}, 409), Respond({"booking": {"code": "K7"}}, 201))
    call = new_caller(host)
    assert status(call("book_slot", start=nine.isoformat(), name="Dana")) == "invalid"

    first, second = data(call("find_slots", day=day.isoformat()))["free"]
    [search] = business.received("/calendar/slots")
    assert search.query["to"] == [(day + timedelta(days=1)).isoformat()]
    taken = call("book_slot", start=first, name="Dana", email="dana at example dot com")
    assert status(taken) == "failed"
    assert "That time has just been taken." in result(taken)
    assert "offer another time" in result(taken)

    booked = call("book_slot", start=second, name='Dana "D" Zoë', email="")
    assert data(booked) == {"confirmation": "K7"}
    assert "at 11 AM" in result(booked).replace(":00", "")
    assert "offer another time" not in result(booked)
    assert "K7" in result(call("book_slot", start=second, name="Dana"))
    refused, made = business.received("/calendar/bookings")
    assert refused.json["attendee"]["contact"]["email"] == "dana@example.com"
    assert made.headers["Authorization"] == "Bearer calendar-key"
    assert made.json == {
        "start": f"{eleven.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "attendee": {"name": 'Dana "D" Zoë', "contact": {"phone": CALLER}},
    }


@pytest.mark.parametrize(
    ("outcome", "more"),
    [("completed", {"last_call_summary": "Wants a quote.", "interested": True}), ("no_answer", {})],
)
def test_a_new_lead_is_called_and_the_outcome_written_back(
    host, zapier, business, vendors, outcome, more
):
    vapi, lead_id = vendors["vapi"], f"lead-{outcome}"
    vapi.dialled.clear()
    business.on("/crm/leads/", {"ok": True})
    inputs = start_call_inputs(unique_key=lead_id, variables={"first_name": "Dana"})
    step = zapier.act("start_call", **inputs)
    [dialled] = until(lambda: vapi.dialled)
    assert dialled.variables["first_name"] == "Dana"
    dialled.finish(outcome, summary="Wants a quote.", extracted={"interested": True})
    post(host, *vapi.end_events(dialled))

    call = step.finish()
    zapier.act(
        "run_tool",
        tool="record_call_outcome",
        argument_lead_id=lead_id,
        argument_outcome=call["outcome"],
        argument_summary=call["summary"] or "",
        argument_interested=str(call["extracted"].get("interested", "")),
        unique_key=call["id"],
    ).finish()
    [written] = business.received(f"/crm/leads/{lead_id}")
    assert (written.method, written.headers["Authorization"]) == ("PATCH", "Bearer crm-key")
    assert written.json == {"properties": {"last_call_outcome": outcome, **more}}


def test_a_lookup_needs_this_calls_own_login(host, business):
    token, pin = "session-5f1c9a", "0731"

    def log_in(request):
        if request.json != {"account": "1001", "pin": pin}:
            return Respond({}, 401)
        return {"access_token": token, "customer": {"first_name": "Dana"}}

    business.on("/accounts/sessions", log_in)
    business.on("/accounts/me/balance", {"amount": 120, "due_date": "2027-03-09"})
    call = new_caller(host)
    assert "do not match" in result(call("log_in", account=1001, pin="1111"))
    assert status(call("account_balance")) == "invalid"

    logged_in = call("log_in", account=1001, pin=pin)
    assert data(logged_in) == {"name": "Dana"}
    assert "Your balance is 120 dollars, due Tuesday, March 9" in result(call("account_balance"))
    assert status(new_caller(host)("account_balance")) == "invalid"
    [lookup] = business.received("/accounts/me")
    assert lookup.headers["Authorization"] == f"Bearer {token}"
    history = host.api("GET", "/runs?tool=log_in")
    assert {run["arguments"]["pin"] for run in history.json()["data"]} == {"***"}
    assert token not in history.text + host.log.read_text()

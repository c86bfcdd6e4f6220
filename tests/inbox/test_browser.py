"""Clearing up after an outage, in a real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.console.visitors import chromium, signed_in_page
from tests.inbox.office import BOOKED, DOWN, NUMBERS, UNCLEAR, Office
from tests.support.deployment import new_call_id

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def running():
    with Office.opened() as office:
        yield office


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser, office):
    with signed_in_page(browser, office) as opened:
        yield opened


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def inbox_link(page):
    return page.get_by_role("navigation", name="Main").get_by_role("link", name="Inbox")


def test_twenty_failed_bookings_are_replayed_and_their_callers_rung_back(page, office):
    failed = [office.book(DOWN) for _ in range(20)]
    call, caller = new_call_id(), next(NUMBERS)
    office.book(DOWN, call, caller)
    office.book(BOOKED, call, caller)
    office.mend()
    office.counts()

    page.reload()
    expect(inbox_link(page)).to_contain_text("21")
    inbox_link(page).click()
    expect(page.get_by_text("“Replay” leaves this out.")).to_have_count(1)
    page.get_by_text("Replay all…").click()
    assert office.booked == []
    button(page, "Yes, replay all").dblclick()

    expect(page.get_by_text("20 replayed: 20 succeeded. 1 left out.")).to_be_visible()
    expect(page.get_by_text("on the same call, with other details")).to_be_visible()
    assert office.booked == sorted(run.request.arguments["day"] for run in failed)
    page.get_by_role("link", name="book", exact=True).click()
    expect(button(page, "Replay anyway")).to_be_visible()
    button(page, "Dismiss").click()
    expect(page.get_by_text("The run was dismissed.")).to_be_visible()

    inbox_link(page).click()
    expect(page.get_by_text("It went through.")).to_have_count(20)
    page.get_by_label(f"Tick book {failed[0].request.caller}").focus()
    page.keyboard.press("Space")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Callers to ring back (19)")).to_be_visible()
    page.get_by_text("Mark all as rung back…").click()
    button(page, "Yes, mark all as rung back").click()
    expect(page.get_by_text("19 marked as rung back.")).to_be_visible()

    page.goto(f"/console/calls/{failed[0].call}")
    expect(page.locator(".timeline").first).not_to_contain_text("Succeeded")
    replays = page.locator("section", has_text="Replayed afterwards")
    expect(replays.get_by_role("heading", level=3)).to_contain_text("Succeeded Replay")


def test_a_settled_runs_caller_is_still_to_be_rung_back(page, office):
    run = office.book(UNCLEAR)
    office.counts()
    page.goto("/console/inbox")
    button(page, "Settle as done").click()
    ticked = page.locator("form", has=page.get_by_role("checkbox"))
    expect(ticked.get_by_text("Tick at least one first.")).to_be_visible()

    page.get_by_role("link", name="book", exact=True).click()
    button(page, "It went through").click()

    expect(page.get_by_role("heading", level=1)).to_contain_text("Succeeded To ring back")
    expect(page.get_by_text(f"Ring {run.request.caller} back.")).to_be_visible()
    button(page, "Mark as rung back").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Succeeded Rung back")
    inbox_link(page).click()
    expect(page.get_by_role("heading", name="Nothing needs a person")).to_be_visible()


def test_a_zap_that_was_down_is_sent_what_waited_from_a_phone(browser, office):
    path = office.zap_down_for_an_hour(events=2)
    phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
    with signed_in_page(browser, office, **phone) as page:
        page.get_by_role("link", name="Zaps that are down (1)").click()
        expect(page.get_by_text("2 events waiting.")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        office.system.on(path, {})
        button(page, "Retry all deliveries").click()
        expect(page.get_by_text("1 being sent their events again.")).to_be_visible()


def test_settling_a_step_asks_for_what_the_later_steps_need(page, office):
    office.system.on("/diary", {"open": True})
    office.system.on("/book", UNCLEAR)
    office.system.on("/text", {"sent": True})
    run = office.ask("visit", day="Monday")
    [left_out] = office.clear("unknown", "settle_succeeded")["left_out"]
    assert "need job › ids › item 1, job › code." in left_out["reason"]

    page.goto("/console/inbox")
    expect(page.get_by_text("“Settle as done” leaves this out.")).to_be_visible()
    page.get_by_role("link", name="visit", exact=True).click()
    button(page, "It went through").click()
    expect(page.get_by_label("job › ids › item 1")).to_be_focused()
    page.keyboard.type("501")
    page.get_by_label("job › code").fill("007")
    button(page, "It went through").click()

    expect(page.get_by_text("The run was settled")).to_be_visible()
    assert office.finished(run.id).status == "succeeded"
    [text] = office.system.received("/text")
    assert text.json == {"job": 501, "code": "007", "by": "us"}

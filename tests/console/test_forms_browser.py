"""The trigger and connection forms, filled in without typing a brace."""

import pytest
from playwright.sync_api import expect

from connector.workspaces.definitions import Key
from tests.console.visitors import hidden, signed_in_page
from tests.support.waiting import until

expect.set_options(timeout=20_000)


@pytest.fixture
def page(browser, deployment):
    with signed_in_page(browser, deployment, viewport={"width": 340, "height": 700}) as opened:
        yield opened


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def insert(page, field, value):
    field.locator("+ button").press("Enter")
    page.get_by_role("dialog").get_by_role("button", name=value, exact=True).click()


def saved(deployment, kind, name):
    return deployment.host.library.saved.get(Key(kind, name)).source


def test_a_trigger_is_built_from_lists_and_says_why_it_skipped(page, deployment, other_system):
    page.goto("/console/new-trigger")
    page.get_by_label("Name", exact=True).fill("after an order")
    agent = page.get_by_label("The agent that answers")
    expect(agent).to_be_hidden()
    page.get_by_label("Event", exact=True).select_option("call.incoming")
    agent.fill("out of sight, and so not saved")
    page.get_by_label("Event", exact=True).select_option("run.succeeded")
    insert(page, page.get_by_label("Only if"), "The tool’s name")
    page.get_by_role("dialog").get_by_role("combobox").select_option(label="is")
    page.get_by_label("Compared with").fill("slow")
    page.keyboard.press("Enter")
    page.get_by_label("Run this tool").select_option("book")
    day = page.get_by_label("day", exact=True)
    expect(day).to_be_visible()
    press(page, "Save trigger")
    expect(page.get_by_role("alert")).to_contain_text("2 fields need a change")
    assert page.evaluate("document.documentElement.scrollWidth") == 340

    page.get_by_label("Name", exact=True).fill("after_order")
    insert(page, day, "order_id")
    day.press("Enter")
    expect(page.get_by_text("It has had no event yet")).to_be_visible()
    assert saved(deployment, "trigger", "after_order") == {
        "on": "run.succeeded",
        "if": "tool == 'slow'",
        "tool": "book",
        "with": {"day": "{run.arguments.order_id}"},
    }
    other_system.on("/orders", {"state": "sent"})
    deployment.call("order_status", {"order_id": "7"})
    until(lambda: deployment.api("GET", "/triggers/after_order/firings").json()["data"], 30)
    page.reload()
    expect(page.get_by_text("was not true.")).to_be_visible()


def test_a_greeting_takes_the_fields_that_its_tool_has_found(page, deployment, other_system):
    other_system.on("/orders", {"state": "sent"})
    deployment.call("order_status", {"order_id": "7"})
    until(lambda: deployment.api("GET", "/runs?tool=order_status").json()["data"], 30)
    page.goto("/console/new-trigger")
    page.get_by_label("Name", exact=True).fill("greet")
    page.get_by_label("Event", exact=True).select_option("call.incoming")
    page.get_by_label("Run this tool").select_option("order_status")
    insert(page, page.get_by_label("order_id"), "The caller’s number")
    press(page, "Add a variable")
    page.keyboard.type("state")
    page.get_by_label("Its value").locator("+ button").click()
    page.keyboard.type("state\n")
    page.get_by_label("If nothing is found").fill("unknown")
    press(page, "Save trigger")
    expect(page.get_by_text("greet was saved")).to_be_visible()
    source = saved(deployment, "trigger", "greet")
    assert source["with"] == {"order_id": "{caller}"}
    assert (source["variables"], source["defaults"]) == (
        {"state": "{result.state}"},
        {"state": "unknown"},
    )


def test_an_untouched_trigger_is_saved_as_it_was_and_a_misspelt_default_is_named(page, deployment):
    source = {
        "on": "call.incoming",
        "variables": {"number": "{caller}", "tags": ["a", 1]},
        "defaults": {"numbr": "none", "visits": 0, "blank": "", "lines": "a\nb"},
        "deadline": 1.5,
    }
    assert deployment.api("PUT", "/triggers/rich", source).status_code == 200
    page.goto("/console/triggers/rich/edit")
    press(page, "Save trigger")
    expect(page.locator(".notice.warn")).to_have_count(1)
    expect(page.locator(".notice.warn")).to_contain_text("Did you mean 'number'?")
    assert saved(deployment, "trigger", "rich") == source


def test_a_connection_takes_a_secret_from_a_list_and_headers_as_rows(page, deployment):
    page.goto("/console/new-connection")
    page.get_by_label("Name", exact=True).fill("shop")
    page.get_by_label("Address", exact=True).fill("https://shop.example.com")
    insert(page, page.get_by_label("Token", exact=True), "SHOP")
    press(page, "Add a header")
    page.keyboard.type("Api Version")
    page.keyboard.press("Tab")
    page.keyboard.type("2021-07-28\n")
    expect(page.get_by_role("alert")).to_contain_text("1 field needs a change")
    expect(page.get_by_label("Header", exact=True)).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    page.get_by_label("Header", exact=True).fill("Version")
    page.keyboard.press("Enter")
    expect(page.get_by_text("shop was saved")).to_be_visible()
    assert saved(deployment, "connection", "shop") == {
        "url": "https://shop.example.com",
        "auth": {"type": "bearer", "token": "{secrets.SHOP}"},
        "headers": {"Version": "2021-07-28"},
    }


@pytest.mark.parametrize(("path", "group"), [("trigger", "variables"), ("connection", "headers")])
def test_without_scripts_a_row_is_added_and_nothing_is_saved(owner, path, group):
    page = owner.post(f"/new-{path}", {"name": "unsaved", "add": group}).text
    assert hidden(page, group) == "1" and 'value="unsaved"' in page
    assert owner.get(f"/{path}s/unsaved").status_code == 404


def test_an_alarm_leaves_out_its_own_tool_by_itself(page, deployment):
    page.goto("/console/new-trigger?on=tool.failing&tool=book")
    page.get_by_label("Name", exact=True).fill("alarm")
    insert(page, page.get_by_label("day", exact=True), "What is wrong, in words")
    press(page, "Save trigger")

    expect(page.get_by_text("It leaves out the events of book")).to_be_visible()
    assert saved(deployment, "trigger", "alarm")["if"] == "tool != 'book'"
    page.goto("/console/triggers/alarm/edit")
    page.get_by_label("Only if").fill("tool == 'book'")
    press(page, "Save trigger")
    expect(page.get_by_text("This could loop")).to_be_visible()
    deployment.host.library.delete(Key("trigger", "alarm"), "a test")

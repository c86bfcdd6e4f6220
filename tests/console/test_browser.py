"""The console in a real Chromium."""

import threading

import pytest
import requests
from playwright.sync_api import expect

from tests.console.visitors import saved_definition, signed_in_page
from tests.support.upstream import Respond
from tests.support.waiting import until

expect.set_options(timeout=20_000)

HEAR_SPEECH = "window.spoken = []; speechSynthesis.speak = (line) => spoken.push(line.text);"


@pytest.fixture
def page(browser, deployment):
    with signed_in_page(browser, deployment) as opened:
        yield opened


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def answering_zap(request):
    requests.post(request.json["callback_url"], json={"result": "Ticket 41"}, timeout=10)
    return {"status": "success"}


def test_a_zap_tool_is_built_tried_called_found_and_replayed(page, deployment, other_system):
    expect(page.get_by_role("heading", name="Set-up checklist")).to_be_visible()
    go(page, "New tool")
    page.get_by_label("Name", exact=True).fill("open_ticket")
    page.get_by_label("Description").fill("Open a support ticket.")
    page.get_by_label("Parameter name").fill("subject")
    page.get_by_label("Catch Hook URL").fill(f"{other_system.url}/hook")
    page.get_by_role("group", name="Before it runs").get_by_role("button").click()
    page.keyboard.type("Noting {subject}.")
    page.get_by_label("Sound while waiting").select_option("typing-1")
    press(page, "Save tool")
    expect(page.get_by_text("open_ticket was saved")).to_be_visible()

    other_system.on("/hook", {"status": "success"})
    press(page, "Send a sample")
    expect(page.get_by_text("The sample was sent")).to_be_visible()
    assert list(other_system.received("/hook")[0].json["arguments"]) == ["subject"]

    go(page, "Try")
    page.get_by_label("Platform", exact=True).select_option("retell")
    page.get_by_label("subject").fill("a leak")
    page.evaluate(f"() => {{ {HEAR_SPEECH} }}")
    page.get_by_label("Read it aloud").check()
    press(page, "Try it")
    expect(page.locator("[data-timeline] > li")).to_contain_text(
        ["Noting a leak.", "A sound plays", "The sound stops", "Succeeded"]
    )
    assert page.evaluate("spoken") == ["Noting a leak."]
    assert len(other_system.received("/hook")) == 1, "An action is faked unless asked for."

    other_system.on("/hook", Respond("off", 404), answering_zap)
    reply = deployment.call("open_ticket", {"subject": "No heat"}, "c1", {"X-Caller": "2025550142"})
    assert deployment.finished(reply).status == "failed"
    until(lambda: deployment.run(reply).told)

    go(page, "Calls")
    page.get_by_role("searchbox").fill("(202) 555-0142")
    press(page, "Search")
    page.wait_for_url("**/calls?q=*")
    go(page, "+12025550142")
    expect(page.locator(".timeline")).to_contain_text("No heat")
    expect(page.locator(".timeline")).to_contain_text("The agent was told")
    go(page, "open_ticket")
    press(page, "Replay")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Succeeded")
    expect(page.get_by_text("Ticket 41")).to_be_visible()
    assert other_system.received("/hook")[-1].json["arguments"] == {"subject": "No heat"}


def test_a_real_try_shows_each_line_as_it_happens(page, other_system):
    gate = threading.Event()
    other_system.on("/orders", Respond({"state": "<img src=x>"}, gate=gate))
    page.goto("/console/tools/order_status/try")
    page.get_by_label("Platform", exact=True).select_option("retell")
    page.get_by_label("order_id").fill("7")
    page.keyboard.press("Enter")
    timeline = page.locator("[data-timeline]")
    expect(timeline).to_contain_text("Checking 7.")
    expect(timeline).not_to_contain_text("Found it.")
    gate.set()
    expect(timeline).to_contain_text("Found it.")
    expect(timeline).to_contain_text("<img src=x>")


@pytest.mark.parametrize("scripts", [True, False])
def test_mistakes_show_beside_their_fields_and_nothing_typed_is_lost(browser, deployment, scripts):
    with signed_in_page(browser, deployment, java_script_enabled=scripts) as page:
        page.goto("/console/new-tool")
        page.get_by_label("Name", exact=True).fill(f"greet_{scripts}")
        page.get_by_label("Description").fill('Say "hello".\n</textarea>')
        page.get_by_label("A fixed reply").check()
        page.get_by_label("Reply", exact=True).fill("Hello {guest")
        page.get_by_label("Parameter name").fill("unwanted")
        press(page, "Add a parameter")
        page.get_by_label("Parameter name").nth(1).fill("caller")
        page.get_by_role("button", name="Remove this parameter").first.click()
        expect(page.get_by_label("Parameter name")).to_have_count(1)
        page.get_by_label("Parameter name").press("Enter")

        expect(page.get_by_role("alert")).to_contain_text("2 fields need a change")
        reply, name = page.get_by_label("Reply", exact=True), page.get_by_label("Parameter name")
        expect(reply).to_have_attribute("aria-invalid", "true")
        expect(name).to_have_attribute("aria-invalid", "true")
        expect(reply).to_have_value("Hello {guest")
        expect(page.get_by_label("Description")).to_have_value('Say "hello".\n</textarea>')
        expect(page.get_by_label("Required")).to_be_checked()

        reply.fill("Hello {guest}")
        name.fill("guest")
        name.press("Enter")
        go(page, "Try")
        page.get_by_label("guest").fill("Zoë")
        page.get_by_label("Run it for real").check()
        press(page, "Try it")
        expect(page.locator("[data-timeline]")).to_contain_text("Hello Zoë")


def test_saving_an_untouched_form_changes_no_key(page, deployment):
    definition = {
        "description": "Two\nlines.",
        "parameters": {
            "size": {"type": "integer", "choices": [1, 2], "default": 2, "min": 1},
            "zip": {"choices": ["02134", "a, b"], "required": False, "description": "x\ny"},
            "place": {"type": "object", "properties": {"on": {"type": "boolean"}}},
        },
        "http": {
            "url": "https://shop.example.com/a",
            "method": "PUT",
            "headers": {"X-Size": "{size}"},
            "query": {"n": 1, "tags": ["a"], "zip": "{zip}"},
            "body": {"size": "{size}", "none": None},
            "errors": {"409": "Taken."},
        },
        "post_call_prompt": [{"text": "Offer a text.", "condition": "size > 1"}],
        "progress_messages": {"delayed": [{"text": "Wait.", "condition": "size == 1"}]},
        "remember": {"booking": "id"},
        "same_when": ["size"],
        "deadline": 2.5,
        "wait_for_response": False,
        "speak_during_execution": False,
        "reaction": "speaks-once",
        "rerun": "never",
        "region": "GB",
    }
    assert deployment.api("PUT", "/tools/rich", definition).status_code == 200
    page.goto("/console/tools/rich/edit")
    press(page, "Save tool")
    expect(page.get_by_text("rich was saved")).to_be_visible()
    assert saved_definition(deployment, "rich") == definition


def test_no_page_is_wider_than_a_phone(browser, deployment, other_system):
    other_system.on("/orders", {"note": "x" * 300})
    run = deployment.run(deployment.call("order_status", {"order_id": "y" * 300}, "z" * 200))
    paths = ["", "setup", "tools", "new-tool?style=http", "calls", f"calls/{run.call}", "runs"]
    paths += [f"runs/{run.id}", "zaps", "zaps/dead", "calls?since=today", "runs?since=today"]
    paths += [f"tools/order_status{tab}" for tab in ("", "/try", "/connect", "/yaml")]
    with signed_in_page(browser, deployment, viewport={"width": 340, "height": 700}) as page:
        for path in paths:
            assert page.goto(f"/console/{path}").status == 200
            assert page.evaluate("document.documentElement.scrollWidth") == 340, path

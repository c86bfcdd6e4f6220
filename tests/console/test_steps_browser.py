"""The pages of steps, locks and triggers, in a real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.console.visitors import saved_definition, signed_in_as, signed_in_page
from tests.support.deployment import new_call_id
from tests.support.hooks import ok
from tests.support.upstream import Respond
from tests.support.waiting import until

expect.set_options(timeout=20_000)

AWKWARD = f"<b>Zoë</b> 🎉 {'W' * 150}"
LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 340, "height": 700}


@pytest.fixture(scope="module")
def page(browser, deployment):
    deployment.process.hosts.registry.add("acme")  # So that the menu has its switcher.
    with signed_in_page(browser, deployment, viewport=LAPTOP) as opened:
        yield opened


@pytest.fixture(scope="module")
def definition(deployment, other_system):
    url = other_system.url
    definition = {
        "description": "Open a ticket.",
        "parameters": {"problem": {"description": "What is wrong."}},
        "lock": "ticket {problem}",
        "timeout": 300,
        "steps": [
            {"id": "who", "optional": True, "http": {"method": "GET", "url": f"{url}/nobody"}},
            {"if": "problem == 'spam'", "fail": AWKWARD},
            {"id": "ticket", "http": {"url": f"{url}/tickets", "body": {"text": "{problem}"}}},
            {"id": "page", "http": {"url": f"{url}/pages"}},
        ],
        "reply": {"ticket": "{ticket.id}"},
        "remember": {"ticket_id": "ticket"},
    }
    other_system.on("/tickets", {"id": 41, "note": AWKWARD})
    other_system.on("/pages", {"id": 1})
    ok(deployment.api("PUT", "/tools/open_ticket", definition))
    return definition


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def shows(page, *texts):
    """Each is on the page as text, and nothing sticks out on a phone or a laptop."""
    for text in texts:
        expect(page.locator("main")).to_contain_text(text)
    for size in (PHONE, LAPTOP):
        page.set_viewport_size(size)
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"], page.url


def steps_are(page, *statuses):
    expect(page.locator(".steps .badge")).to_have_text(list(statuses))


def test_a_tool_with_steps_is_saved_unchanged_and_tried(page, deployment, definition):
    page.goto("/console/tools/open_ticket/edit")
    expect(page.get_by_label("Lock", exact=True)).to_have_value("ticket {problem}")
    shows(page)
    press(page, "Save tool")
    shows(page, "open_ticket was saved", "Only if problem == 'spam'", "ticket {problem}")
    assert saved_definition(deployment, "open_ticket") == definition
    for tab, text in (("YAML", "steps:"), ("Connect", "open_ticket"), ("Try", "Try it")):
        page.get_by_role("link", name=tab, exact=True).click()
        shows(page, text)
    page.get_by_label("problem").fill(AWKWARD)
    page.get_by_label("Run it for real").check()
    press(page, "Try it")
    steps_are(page, "Failed", "Skipped", "Succeeded", "Succeeded")
    shows(page, AWKWARD, "The run went on without it.")


def test_a_run_says_where_its_steps_stand(page, deployment, other_system, definition):
    def open_run(problem):
        run = deployment.run(deployment.call("open_ticket", {"problem": problem}, new_call_id()))
        page.goto(f"/console/runs/{run.id}")

    open_run("spam")
    steps_are(page, "Failed", "Failed", "Not run", "Not run")
    shows(page, AWKWARD)

    other_system.on("/pages", Respond({"error": AWKWARD}, 422), {"id": 1})
    open_run("No heat")
    steps_are(page, "Failed", "Skipped", "Succeeded", "Failed")
    shows(page, "Partly done", "Its condition was not met: problem == 'spam'")
    seen = signed_in_as(deployment, default="viewer").read(page.url.partition("/console")[2])
    assert ("condition was not met" in seen, "spam" in seen) == (True, False)
    press(page, "Do the rest")
    steps_are(page, "Failed", "Skipped", "Succeeded", "Succeeded")

    other_system.on("/pages", Respond(drop=True), {"id": 1})
    open_run("A leak")
    shows(page, "Did “page” go through?", "other runs with the same lock have to wait")
    unknown = page.url
    body = {"tool": "open_ticket", "arguments": {"problem": "A leak"}}
    waiting = ok(deployment.api("POST", "/runs", body), 202)["id"]
    until(lambda: deployment.run(waiting).blocked)
    page.goto(f"/console/runs/{waiting}")
    shows(page, "It is waiting its turn.")
    page.goto(unknown)
    press(page, "It went through")
    assert deployment.finished(waiting).status == "succeeded"


def test_an_operator_reaches_the_whole_menu_on_a_laptop_and_a_phone(page):
    page.goto("/console/runs")
    expect(page.locator(".switcher")).to_be_visible()
    links = page.get_by_role("navigation", name="Main").get_by_role("link")
    last, sign_out = page.get_by_text("Manage"), page.get_by_role("button", name="Sign out")
    for each in (last, sign_out):
        expect(each).to_be_in_viewport(ratio=1)
    page.set_viewport_size(PHONE)
    expect(links).to_have_count(0)
    page.get_by_text("Menu", exact=True).click()
    for each in (last, sign_out):
        expect(each).to_be_in_viewport(ratio=1)
    last.click()
    links.filter(has_text="People").click()
    page.get_by_text("Menu", exact=True).click()
    expect(links.filter(has_text="People")).to_have_attribute("aria-current", "page")
    shows(page)

"""A list from its form to its results in a real Chromium, and the same through commands."""

import importlib

import pytest
from playwright.sync_api import expect

from tests.call_lists.lists import numbers
from tests.calls.exchange import Exchange
from tests.console.visitors import Visitor, chromium, signed_in_page
from tests.support.vendors import AGENT_ID, OUR_NUMBER
from tests.support.waiting import until

expect.set_options(timeout=30_000)


@pytest.fixture
def exchange(site):
    def answer(call):
        call.extracted = {"interested": True}
        return "completed"

    with Exchange(site.vendors["retell"], site.deployment.url, 10, answer) as running:
        yield running


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_sheet_is_uploaded_checked_called_and_downloaded(site, exchange):
    importlib.import_module("retell.resources")  # Or the mock would, while the page waits for it.
    ada, eve = numbers(2)
    sheet = f"Name,Phone\n<b>Ada</b>,{ada}\nAda,{ada}\nEve,{eve}\nBob,555".encode()
    with chromium() as browser, signed_in_page(browser, site.deployment) as page:
        page.goto("/console/do-not-call")
        page.get_by_label("Phone number", exact=True).fill(eve[2:])
        press(page, "Never call it")
        expect(page.get_by_text(f"{eve} will not be called")).to_be_visible()

        page.goto("/console/call-lists/new")
        page.get_by_label("Name", exact=True).fill("Spring check-ups")
        page.get_by_label("Who calls").select_option(label="Front desk (Retell)")
        page.get_by_label("Number to call from").fill(OUR_NUMBER)
        page.get_by_label("Calling hours").fill("9-5")
        page.get_by_label("Everyone on this list").check()
        press(page, "Make the list")
        expect(page.locator("#calling_hours-error")).to_contain_text("morning or evening")
        page.get_by_label("Calling hours").fill("any")
        press(page, "Make the list")

        file = {"name": "leads.csv", "mimeType": "text/csv", "buffer": sheet}
        page.get_by_label("CSV or XLSX file").set_input_files(file)
        press(page, "Add the contacts")
        expect(page.get_by_text("1 added. Left out: 1 bad, 1 duplicate, 1 opted")).to_be_visible()
        expect(page.locator(".list-row .badge")).to_have_text(["Duplicate", "Opted out", "Bad row"])
        assert exchange.rung == []

        page.get_by_role("link", name="Change", exact=True).click()
        page.get_by_label("Attempts", exact=True).fill("1")
        press(page, "Save")
        expect(page.locator(".facts")).to_contain_text("One")

        press(page, "Start calling")
        expect(page.get_by_role("button", name="Pause")).to_be_visible()
        until(
            lambda: page.reload() and page.get_by_text("1 of 1 contact finished").count(), 60, 0.5
        )
        expect(page.locator(".list-row")).to_contain_text("They booked.")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download results").click()
        assert '"<b>Ada</b>","true"' in download.value.path().read_text("utf-8")
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert exchange.rung == [ada]


def test_a_large_sheet_of_opt_outs_is_taken_and_the_tool_can_be_connected(site):
    owner, (home, mobile) = Visitor(site.deployment), numbers(2)
    owner.sign_in()
    sheet = f"Phone,Mobile,Note\n{home},{mobile},x\n" + f"{home},,{'x' * 30_000}\n" * 80 + "555,,x"
    reply = owner.request(
        "POST", "/do-not-call/upload", data={"csrf_token": owner.token}, files={"sheet": sheet}
    )
    page = owner.follow(reply)
    assert "2 added." in page and "were not added: 83." in page
    assert mobile in owner.read("/do-not-call", q=mobile[2:])
    assert "/vapi/tools" in owner.read("/tools/do_not_call/connect", platform="vapi")


def test_commands_work_a_list(site, exchange, tmp_path):
    def run(*arguments):
        done = site.deployment.cli(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    ada, eve = numbers(2)
    (sheet := tmp_path / "leads.csv").write_text(f"phone\n{ada}\n{eve}\n")
    run("do-not-call", "add", eve)
    settings = ("--platform", "retell", "--agent", AGENT_ID, "--from", OUR_NUMBER, "--consent")
    list_id = run("call-lists", "create", "Spring", *settings, "--calling-hours", "any")
    assert "Added 1. Left out: 0 bad, 0 duplicate, 1 opted" in run(
        "call-lists", "add", list_id, sheet
    )
    assert run("call-lists", "change", list_id, "--name", "Autumn") == "Autumn was changed."
    run("call-lists", "start", list_id)
    until(lambda: site.host.call_lists.require(list_id).status == "finished", 60)
    assert '"finished","completed"' in run("call-lists", "results", list_id)
    assert "/retell/tools/do_not_call" in run("export", "retell", "--do-not-call")

"""Follows docs/guide.md in a real Chromium, from an empty install to a call through a Zap.

To renew the guide's pictures:  SCREENSHOTS=docs/images pytest tests/console/test_guide.py
"""

import os
import re
from pathlib import Path

import requests
from playwright.sync_api import expect

from tests.console.visitors import watched_page
from tests.support.deployment import ADMIN_PASSWORD, ROOT, Deployment
from tests.support.vendors import CALLER, Vendors
from tests.support.waiting import until

expect.set_options(timeout=30_000)

GUIDE = (ROOT / "docs" / "guide.md").read_text("utf-8")
WINDOW = {"width": 1200, "height": 760}
TICKET = "Ticket 4812 is open"


class Reader:
    """Finds controls by their exact words, and notes which of the guide's it has met."""

    def __init__(self, page):
        self.page, self.names, self.pictures = page, set(), set()

    def find(self, role, name, within=None):
        self.names.add(name)
        words = re.compile(rf"^{re.escape(name)}( optional)?$")
        found = (within or self.page).get_by_role(role, name=words).first
        expect(found).to_be_visible()
        return found

    def press(self, name, within=None):
        self.find("button", name, within).click()

    def open(self, name):
        self.find("link", name).click()

    def type(self, name, text, within=None):
        assert f"`{text}`" in GUIDE
        self.find("textbox", name, within).fill(text)

    def option(self, name):
        """A radio button, whose label goes on with a hint."""
        self.names.add(name)
        return self.page.get_by_role("radio", name=re.compile(rf"^{name}\b"))

    def picture(self, name, height, start=None):
        """Of the page without its menu, from its top or from the element `start`."""
        self.pictures.add(name)
        if folder := os.environ.get("SCREENSHOTS"):
            self.page.mouse.move(0, 0)
            main = self.page.locator("main")
            (start or main).evaluate("top => scrollBy(0, top.getBoundingClientRect().y - 12)")
            clip = main.bounding_box() | {"y": 0, "height": height}
            self.page.screenshot(path=Path(folder) / f"{name}.png", clip=clip)


def answer(hooked):
    """The Zap's last step."""
    assert f"`{TICKET}`" in GUIDE
    sent = requests.post(hooked.json["callback_url"], data={"result": TICKET}, timeout=30)
    assert sent.ok, sent.text


def published_zap(hooked):
    answer(hooked)
    return {"status": "success"}


def sign_in(reader):
    reader.page.goto("/")
    expect(reader.find("textbox", "Email address")).to_be_empty()
    reader.find("textbox", "Password").fill(ADMIN_PASSWORD)
    reader.press("Sign in")
    expect(reader.page.get_by_role("heading", name="Welcome")).to_be_visible()
    reader.picture("welcome", 372)


def make_the_tool(reader, hook):
    reader.open("New tool")
    reader.type("Name", "open_ticket")
    reader.type("Description", "Open a support ticket when a caller has a problem.")
    reader.type("Parameter name", "problem")
    reader.type("What it is", "What is wrong, in a sentence.")
    expect(reader.option("A Zap")).to_be_checked()
    reader.picture("tool", 500, reader.page.locator("section", has=reader.option("A Zap")))
    reader.find("textbox", "Catch Hook URL").fill(hook)
    before = reader.find("group", "Before it runs")
    reader.press("Add a line", before)
    reader.type("Say", "One moment while I open a ticket.", before)
    reader.press("Save tool")


def finish_the_zap(reader, zapier):
    zapier.on("/hooks", {"status": "success"})
    reader.press("Send a sample")
    expect(reader.page.get_by_text("The sample was sent")).to_be_visible()
    reader.picture("sample", 480)
    [sample] = zapier.received()
    assert sample.json["arguments"]["problem"] and sample.json["caller"]
    answer(sample)
    zapier.on("/hooks", published_zap)


def try_it(reader):
    reader.open("Try")
    reader.find("combobox", "Platform").select_option(label="Retell")
    reader.type("problem", "The heating is off.")
    reader.option("Run it for real").check()
    reader.press("Try it")
    for words in ("One moment while I open a ticket.", TICKET):
        expect(reader.page.locator("[data-timeline]")).to_contain_text(words)
    reader.picture("try", 700)


def connect(reader):
    """Gives the address and the token, as the Copy buttons give them."""
    page = reader.page
    reader.open("Connect")
    page.get_by_role("link", name="Retell").click()
    expect(page.get_by_role("heading", name="Add check_status too")).to_be_visible()
    reader.picture("connect", 640)
    reader.press("Show the token")
    expect(page.get_by_role("link", name="Hide the token")).to_be_visible()

    def copy(start):
        row = page.locator(".copyable", has_text=start).first
        reader.names.add("Copy")
        row.get_by_text("Copy", exact=True).click()
        expect(row).to_contain_text("Copied")
        return page.evaluate("navigator.clipboard.readText()")

    return copy("/retell/tools/"), re.search(r"Bearer ([\w-]+)", copy("Bearer"))[1]


def ring(reader, retell, url, token):
    sent = retell.tool_call("open_ticket", {"problem": "The tap drips."}, token=token)
    assert TICKET in requests.post(url, sent.body, headers=sent.headers, timeout=60).text
    reader.open("Calls")
    top = reader.page.locator("tbody a").first
    until(lambda: reader.page.reload() and top.inner_text() == CALLER, 30)
    top.click()
    story = reader.page.locator(".timeline")
    until(lambda: reader.page.reload() and "The agent was told" in story.inner_text(), 30)
    for words in ("The tap drips.", TICKET):
        expect(story).to_contain_text(words)
    reader.picture("call", 440)


def test_the_guide_leads_from_an_empty_install_to_a_call_through_a_zap(browser, upstream):
    options = {"viewport": WINDOW, "permissions": ["clipboard-read", "clipboard-write"]}
    with (
        Deployment() as deployment,
        Vendors("retell") as vendors,
        watched_page(browser, deployment, **options) as page,
    ):
        reader = Reader(page)
        sign_in(reader)
        make_the_tool(reader, f"{upstream.url}/hooks/catch/1234/abcd/")
        finish_the_zap(reader, upstream)
        try_it(reader)
        ring(reader, vendors["retell"], *connect(reader))
        reader.open("Inbox")
        reader.open("Connections")

    problems = [hooked.json["arguments"]["problem"] for hooked in upstream.received()[1:]]
    assert problems == ["The heating is off.", "The tap drips."]
    assert set(re.findall(r"\*\*(.+?)\*\*", GUIDE)) == reader.names
    assert set(re.findall(r"\(images/(\w+)\.png\)", GUIDE)) == reader.pictures

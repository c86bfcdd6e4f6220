"""Every page of the console fits a phone, works by keyboard, and can be read in light and dark.

With SCREENSHOTS set to a folder, it also saves each page there, on a dark phone and on a desktop.
"""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.console.furnished import furnished
from tests.console.visitors import signed_in_page
from webhooks.console.application import build_console

CHECKS = Path(__file__).with_name("page_checks.js")
PHONE, DESKTOP = {"width": 375, "height": 740}, {"width": 1280, "height": 800}
NOT_PAGES = {"static", "connections.come_back"}  # Files, and a redirect.
DOWNLOADS = (".csv", ".yaml")
MOST_INNER_STOPS = 8  # Tab stops at each part of a date and time.


@pytest.fixture(scope="module")
def site():
    with furnished() as (deployment, paths):
        yield deployment, paths


@pytest.fixture
def page(browser, site):
    with signed_in_page(browser, site[0], viewport=PHONE) as opened:
        opened.add_init_script(path=CHECKS)
        yield opened


def every_path(paths):
    """The furnished paths, and one for each other page. It fails if a page has none."""
    routes = build_console().url_map
    match = routes.bind("").match
    covered = {match(urlsplit(path).path)[0] for path in paths if not path.startswith("/w/")}
    others = [
        rule
        for rule in routes.iter_rules()
        if "GET" in rule.methods
        and rule.endpoint not in covered | NOT_PAGES
        and not rule.rule.endswith(DOWNLOADS)
    ]
    unknown = [rule.rule for rule in others if rule.arguments]
    assert not unknown, f"Give {unknown} something to show, in tests/console/furnished.py."
    return sorted([*paths, *(rule.rule for rule in others)])


def unnamed_controls(page):
    """By the names that Chromium gives to a screen reader."""
    session = page.context.new_cdp_session(page)
    nodes = session.send("Accessibility.getFullAXTree")["nodes"]
    session.detach()
    return [
        f"A {node['role']['value']} has no name."
        for node in nodes
        if any(each["name"] == "focusable" for each in node.get("properties", ()))
        and not node["name"]["value"].strip()
    ]


def tab_through(page):
    """Presses Tab until every control has had the focus, or a whole round reaches no more."""
    presses = left = page.evaluate("checks.stopsLeft()")
    whole_round, in_vain = left + MOST_INNER_STOPS, 0
    while left and in_vain <= whole_round:
        for _ in range(presses):
            page.keyboard.down("Tab")  # As if held, which takes half the time.
        before, left = left, page.evaluate("checks.stopsLeft()")
        in_vain = in_vain + presses if left == before else 0
        presses = left
    page.keyboard.up("Tab")


def faults_of(page, folds="main details"):
    faults = page.evaluate("checks.width()")
    page.evaluate("checks.unfold", folds)
    faults += page.evaluate("checks.width()") + unnamed_controls(page)
    tab_through(page)
    faults += page.evaluate("checks.focus()")
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        faults += [f"{fault} ({scheme})" for fault in page.evaluate("checks.contrast()")]
    return faults


def save_screenshots(page, path, folder):
    name = re.sub(r"\W+", "-", path)
    for kind, size, scheme in (("desktop", DESKTOP, "light"), ("phone", PHONE, "dark")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        page.screenshot(path=Path(folder) / f"{kind}{name}.png", full_page=True)


def test_every_page_fits_a_phone_works_by_keyboard_and_has_contrast(page, site):
    faults = []
    for path in [*every_path(site[1]), "/runs/none-such"]:
        status = page.goto(f"/console{path}").status
        assert status == (404 if "none-such" in path else 200), path
        if folder := os.environ.get("SCREENSHOTS"):
            save_screenshots(page, path, folder)
        faults += [f"{path}: {fault}" for fault in faults_of(page)]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("size", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_so_does_the_whole_menu(page, size):
    page.set_viewport_size(size)
    page.goto("/console/inbox")
    assert faults_of(page, folds="details") == []


def test_the_checks_find_each_kind_of_fault(page):
    page.goto("/console/workspaces")
    page.evaluate(
        """() => {
          const main = document.querySelector("main");
          main.insertAdjacentHTML("beforeend", `<input><a href="#" tabindex="-1">Skipped</a>
            <button id="bare">Bare</button><p id="pale">Pale</p><p id="wide">Wide</p>`);
          bare.style.outline = "none";
          pale.style.color = "#333";
          wide.style.width = "400px";
        }"""
    )
    faults = "\n".join(faults_of(page))
    for found in ("px wide", "has no name", "reach .*Skipped", "focus .*Bare", r"Pale.*\(dark\)"):
        assert re.search(found, faults), faults

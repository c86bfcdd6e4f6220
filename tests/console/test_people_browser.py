"""Inviting, accepting, switching workspace and signing out, in a real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.console.visitors import PASSWORD, signed_in_page, watched_page


def open_menu(page):
    """On a phone it is folded away."""
    page.locator("main").wait_for()
    if (button := page.get_by_text("Menu", exact=True)).is_visible():
        button.click()
    return page.get_by_role("navigation", name="Main")


@pytest.mark.parametrize(
    "options",
    [{}, {"java_script_enabled": False, "viewport": {"width": 360, "height": 740}}],
    ids=["wide", "phone without JavaScript"],
)
def test_a_person_is_invited_joins_switches_and_signs_out(browser, deployment, options):
    first, second, other = (f"{name}-{len(options)}" for name in ("acme", "birch", "cedar"))
    email = f"kim{len(options)}@example.com"
    for name in (first, second, other):
        deployment.process.hosts.registry.add(name)

    with signed_in_page(browser, deployment, **options) as page:
        menu = open_menu(page)
        menu.get_by_text("Manage").click()
        menu.get_by_role("link", name="People").click()
        page.get_by_role("link", name="Invite a person").click()
        page.get_by_label("Email address").fill(email)
        page.get_by_label(first).select_option("Editor")
        page.get_by_label(second).select_option("Viewer")
        page.get_by_role("button", name="Make the link").click()
        link = page.locator("pre").inner_text()

    with watched_page(browser, deployment, **options) as page:
        page.goto(link)
        page.get_by_label("New password").fill(PASSWORD)
        page.get_by_label("Type it again").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_url(f"**/console/w/{first}/")
        menu = open_menu(page)
        expect(menu).to_contain_text("Tools")
        expect(menu).not_to_contain_text("People")

        menu.get_by_role("link", name="Calls").click()
        page.get_by_text("Workspace:").locator("..").click()
        choices = page.get_by_role("list", name="Your workspaces").get_by_role("link")
        expect(choices).to_have_text([first, second])
        choices.last.click()
        page.wait_for_url(f"**/console/w/{second}/calls")
        expect(open_menu(page)).not_to_contain_text("Tools")

        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url("**/console/login")
        page.goto(f"/w/{second}/console/calls")
        page.get_by_label("Email address").fill(email)
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_url(f"**/console/w/{second}/calls")

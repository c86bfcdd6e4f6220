"""What holds for every button: it acts once, a refusal stands beside it, and typing is kept."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from connector.redis import keys
from tests.console.visitors import PASSWORD, Visitor, hidden, invited, signed_in_page
from tests.support.deployment import ADMIN_PASSWORD
from tests.support.hooks import unique
from tests.support.upstream import Respond

expect.set_options(timeout=20_000)


@pytest.fixture
def page(browser, deployment):
    with signed_in_page(browser, deployment) as opened:
        yield opened


@pytest.fixture
def zap(deployment, other_system):
    """The name of a Zap tool, which is also its hook's path."""
    name = unique("zap").replace("-", "_")
    source = {"description": "A Zap.", "zap": f"{other_system.url}/{name}"}
    assert deployment.api("PUT", f"/tools/{name}", source).status_code == 200
    other_system.on(f"/{name}", Respond({"status": "success"}, delay=0.3))
    return name


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def end_logins(deployment):
    deployment.redis.client.delete(*deployment.redis.client.keys(f"{keys.LOGIN}*"))


def test_a_form_that_arrives_many_times_at_once_acts_once(owner, zap, other_system):
    def press(form_id):
        return owner.post(f"/tools/{zap}/sample", {"once": form_id})

    first = hidden(owner.read(f"/tools/{zap}"), "once")
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(press, [first] * 6))
    assert {reply.status_code for reply in replies} == {303}
    assert len(other_system.received(f"/{zap}")) == 1
    assert owner.follow(press(first)).count("The sample was sent") == 1

    press(hidden(owner.read(f"/tools/{zap}"), "once"))
    assert len(other_system.received(f"/{zap}")) == 2, "A page that is opened anew acts anew."


def test_every_form_that_changes_something_has_its_id(owner):
    forms = []
    for path in set(re.findall(r'<a href="/console(/[\w-]*)"', owner.read("/"))):
        forms += re.findall(r'<form[^>]*method="post".*?</form>', owner.read(path), re.DOTALL)
    sent_by_the_browser = [form for form in forms if "again-password" not in form]
    assert len(sent_by_the_browser) > 10
    assert [form for form in sent_by_the_browser if 'name="once"' not in form] == []


def test_the_second_click_on_an_invitation_is_signed_in_too(deployment):
    guest, (_, token) = Visitor(deployment), invited(deployment, default="viewer")
    before = dict(guest.cookies)
    fields = {"token": token, "password": PASSWORD, "again": PASSWORD, "once": "a"}
    guest.post("/invitation", fields)
    guest.cookies = before  # A browser drops the reply to the first click.
    assert "Sign out" in guest.follow(guest.post("/invitation", fields))


@pytest.mark.parametrize("scripts", [True, False])
def test_a_double_click_sends_one_sample(browser, deployment, zap, other_system, scripts):
    with signed_in_page(browser, deployment, java_script_enabled=scripts) as page:
        page.goto(f"/console/tools/{zap}")
        button(page, "Send a sample").dblclick(delay=50)
        expect(page.get_by_text("The sample was sent")).to_be_visible()
    assert len(other_system.received(f"/{zap}")) == 1


def test_a_refusal_stands_beside_its_button_and_even_a_secret_stays_typed(page):
    page.goto("/console/secrets")
    page.get_by_label("Name", exact=True).fill("not a name")
    page.get_by_label("Value", exact=True).fill("long and hard to type")
    button(page, "Save the secret").click()
    expect(page.locator("button + [role=alert]")).to_contain_text("A secret's name is up to 64")
    expect(page.get_by_label("Value", exact=True)).to_have_value("long and hard to type")
    page.get_by_label("Name", exact=True).fill("MENDED")
    page.keyboard.press("Enter")
    expect(page.get_by_text("MENDED is set")).to_be_visible()


def test_a_refusal_that_a_view_raises_is_no_bare_page(page, deployment, zap):
    page.goto(f"/console/tools/{zap}/connect")
    deployment.api("DELETE", f"/tools/{zap}")
    button(page, "Show the token").click()
    expect(page.locator("form + [role=alert]")).to_contain_text(zap)
    expect(page.get_by_role("heading", level=1)).to_have_text(zap)


@pytest.mark.parametrize("cookies_too", [False, True])
def test_a_form_is_sent_after_signing_in_again_on_its_page(page, deployment, cookies_too):
    page.goto("/console/secrets")
    page.get_by_label("Name", exact=True).fill(f"LATE_{cookies_too}")
    page.get_by_label("Value", exact=True).fill("typed before the login ended")
    end_logins(deployment)
    if cookies_too:
        page.context.clear_cookies()
    button(page, "Save the secret").click()
    button(page, "Not now").click()
    expect(page.get_by_role("alert")).to_contain_text("You are signed out")

    button(page, "Save the secret").click()
    page.get_by_label("Your password").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("not the admin password")
    page.get_by_label("Your password").fill(ADMIN_PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_text(f"LATE_{cookies_too} is set")).to_be_visible()


def test_a_page_from_before_another_tabs_sign_in_still_works(page):
    page.goto("/console/secrets")
    page.get_by_label("Name", exact=True).fill("OTHER_TAB")
    page.get_by_label("Value", exact=True).fill("typed")
    other = page.context.new_page()
    other.goto("/console/")
    button(other, "Sign out").click()
    other.get_by_label("Password").fill(ADMIN_PASSWORD)
    other.keyboard.press("Enter")
    expect(button(other, "Sign out")).to_be_visible()
    button(page, "Save the secret").click()
    expect(page.get_by_text("OTHER_TAB is set")).to_be_visible()


def test_without_scripts_an_expired_form_is_offered_again_unless_another_site_sent_it(owner):
    fields = {"csrf_token": "old", "name": "AGAIN", "value": 'a "b"'}
    own = owner.post("/secrets", fields, {"Sec-Fetch-Site": "same-origin"})
    assert (own.status_code, hidden(own.text, "value")) == (400, 'a "b"')
    assert "AGAIN" not in owner.post("/secrets", fields, {"Sec-Fetch-Site": "same-site"}).text


def test_signing_in_lands_in_the_workspace_that_was_last_used(owner):
    for name in ("aardvark", "zebra"):
        assert owner.post("/new-workspace", {"name": name}).status_code == 303
    assert owner.sign_in().headers["Location"] == "/console/"
    owner.read("/w/zebra/tools")
    assert owner.sign_in(next="/console/").headers["Location"] == "/console/w/zebra/"
    owner.cookies["connector_workspace"] = "removed"
    assert owner.sign_in().headers["Location"] == "/console/"


def test_an_instruction_on_a_sheet_cannot_be_copied(page):
    page.goto("/console/tools/book/connect")
    expect(button(page, "Copy URL").first).to_be_visible()
    expect(page.locator(".instruction").first).to_contain_text("Choose: The call's ID")
    expect(button(page, "Copy Automatic header X-Call-Id")).to_have_count(0)

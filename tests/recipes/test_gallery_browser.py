"""The gallery in a real browser, by keyboard."""

import pytest

from tests.console.visitors import chromium, signed_in_page
from tests.recipes.services.base import TOKEN
from tests.recipes.services.cal_com import CalCom


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (375, "dark")])
def test_a_recipe_is_chosen_mended_and_added(deployment, business, tmp_path, width, scheme):
    looks = {"viewport": {"width": width, "height": 800}, "color_scheme": scheme}
    with (
        CalCom() as cal,
        chromium() as browser,
        signed_in_page(browser, deployment, **looks) as page,
    ):

        def fits(name):
            page.screenshot(path=tmp_path / f"{name}.png", full_page=True)
            assert page.evaluate("document.documentElement.scrollWidth") <= width

        page.goto(f"/console/w/{business.name}/recipes")
        fits("gallery")
        page.get_by_role("link", name="Cal.com").press("Enter")
        page.get_by_text("More settings").press("Enter")
        page.get_by_label("API address").fill(cal.url)
        page.get_by_label("API key").fill(TOKEN)
        page.get_by_label("Event type").fill("the long one")
        page.keyboard.press("Enter")
        page.get_by_text("This should look like").wait_for()
        fits("form")

        page.get_by_label("API key").fill(TOKEN)
        page.get_by_label("Event type").fill("123")
        page.keyboard.press("Enter")
        page.get_by_role("heading", name="Cal.com is added").wait_for()
        assert page.get_by_text("Working").is_visible()
        fits("added")

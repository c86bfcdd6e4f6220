from datetime import date, timedelta

from playwright.sync_api import expect

from tests.console.visitors import chromium, signed_in_page
from tests.support.deployment import Deployment
from tests.support.hooks import listed
from tests.support.waiting import until


def test_a_person_sets_hours_sees_a_booking_closes_its_day_and_cancels_it():
    day = date.today() + timedelta(10)
    with Deployment() as host, chromium() as browser, signed_in_page(browser, host) as page:

        def press(name, role="button"):
            page.get_by_role(role, name=name, exact=True).click()

        def show_the_day():
            page.get_by_label("First day shown").fill(str(day))
            press("Show")

        press("Calendars", "link")
        page.locator("a[href$='/new-calendar']").first.click()
        page.get_by_label("Name", exact=True).fill("dental")
        page.get_by_label("Opening hours").fill("9-5")
        press("Save calendar")
        expect(page.get_by_text("morning or evening")).to_be_visible()
        page.get_by_label("Opening hours").fill("9am-11am")
        press("Save calendar")
        expect(page.get_by_text("dental was saved")).to_be_visible()

        booking = {"start": f"{day}T10:00", "name": "<b>Dana</b>", "caller": "+12025550142"}
        until(lambda: host.call("dental_find_slots").headers["X-Connector-Status"] == "succeeded")
        host.finished(host.call("dental_book", booking))
        show_the_day()
        expect(page.get_by_text("09:00–11:00 · 3 free times")).to_be_visible()
        expect(page.get_by_text("<b>Dana</b>", exact=True)).to_be_visible()

        press("Hours and settings", "link")
        page.get_by_label("Closed days").fill(str(day))
        press("Save calendar")
        expect(page.get_by_text("Bookings that are now outside the hours: 1")).to_be_visible()

        show_the_day()
        page.get_by_text("Cancel booking…").click()
        press("Cancel booking")
        expect(page.get_by_text("The booking was cancelled.")).to_be_visible()
        assert listed(host, "/calendars/dental/bookings") == []

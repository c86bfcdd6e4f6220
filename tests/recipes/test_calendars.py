"""The recipes that make a calendar at Google or Microsoft."""

import pytest

from tests.calendars.google import Google
from tests.calendars.microsoft import Microsoft
from tests.calendars.provider import TOKEN
from tests.recipes.business import ZONE
from tests.recipes.services.diary import at
from tests.recipes.services.messages import key_file
from tests.support.replies import status
from tests.support.upstream import Respond

MAILBOX = "desk@example.com"


@pytest.mark.parametrize("provider", [Google, Microsoft])
def test_a_caller_books_a_free_time_in_the_calendar(business, provider):
    with provider() as mock:
        for path in ("/calendars/", "/users/"):
            mock.on(mock.base + path, *mock.routes["/"])
        mock.on("/", Respond({}, 404))
        mock.on("/acme/oauth2/v2.0/token", {"access_token": TOKEN, "expires_in": 3600})
        mock.answers = {
            "key": key_file(f"{mock.url}/acme/oauth2/v2.0/token"),
            **{
                "login": mock.url,
                "tenant": "acme",
                "client_id": "app",
                "client_secret": "secret-1",
            },
            **{"calendar": MAILBOX, "hours": "9am-5pm", "minutes": "60", "timezone": ZONE},
        }
        recipe = f"{provider.__name__.lower()}-calendar"
        wrong = business.submit(recipe, **mock.answers | {"address": mock.url, "hours": "9-5"})
        assert 'id="hours-error"' in wrong.text
        assert "Working" in business.add(recipe, mock)
        mock.put(MAILBOX, at(9), at(10))

        call = business.caller()
        replies = [call("appointments_book", start=at(h).isoformat(), name="Test") for h in (9, 10)]
        assert [status(reply) for reply in replies] == ["failed", "succeeded"]
        assert [booking[:2] for booking in mock.bookings(MAILBOX)] == [(at(10), at(11))]

        # The calendar's tools have names that another recipe would use.
        other = {"key": "key", "event_type": "1", "address": mock.url, "name": "appointments"}
        assert "appointments_book" in business.submit("cal-com", **other).text


def test_a_calendar_that_is_mistyped_or_not_shared_shows_at_once(business, upstream):
    upstream.on("/", Respond({"error": {"code": 404, "message": "Not Found"}}, 404))
    upstream.on("/token", {"access_token": TOKEN, "expires_in": 3600})
    upstream.answers = {"key": key_file(f"{upstream.url}/token"), "calendar": MAILBOX}

    page = business.add("google-calendar", upstream)

    assert "callers cannot book" in page and "that it is shared with" in page

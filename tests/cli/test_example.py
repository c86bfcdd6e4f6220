"""The starter's small business, as `bin/run` serves it."""

from datetime import date, timedelta

from tests.recipes.business import phone_call
from tests.support.deployment import ROOT, Deployment
from tests.support.replies import data, result, status
from tests.support.waiting import until
from tests.triggers.platforms import ring


def test_it_greets_gives_a_price_and_books_moves_and_cancels():
    with Deployment(environment={"CONNECTOR_TOOLS": str(ROOT / "examples" / "tools")}) as shop:
        until(lambda: "I can give you a price" in ring(shop, "elevenlabs")[1]["greeting"])
        call = phone_call(shop)
        assert "Say: Oven cleaning is 65 dollars." in result(call("find_price", job="oven"))

        today = date.today()
        day = today + timedelta(days=9 - today.weekday())  # Wednesday of next week.
        first, *_, last = data(call("visits_find_slots", day=day.isoformat()))["times"]
        assert "You're booked" in result(call("visits_book", start=first, name="Test Caller"))
        assert status(call.confirmed("visits_move", start=first, new_start=last)) == "succeeded"
        assert [each["start"] for each in data(call("visits_my_bookings"))["bookings"]] == [last]
        assert status(call.confirmed("visits_cancel", start=last)) == "succeeded"
        assert last not in result(call("visits_my_bookings"))

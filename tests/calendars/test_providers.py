"""One suite for every provider, through the five tools."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tests.calendars.diary import clocks
from tests.support.replies import result, status


def test_three_times_are_offered_well_spread(diary):
    caller = diary.caller()

    whole = caller.gets("find_slots", day=diary.day)
    afternoon = caller.gets("find_slots", day=diary.day, after="2pm", before="4pm")

    assert whole["times"] == [diary.at(each).isoformat() for each in ("09:00", "12:30", "16:30")]
    assert whole["spoken"].endswith("at 9 AM, 12:30 PM or 4:30 PM")
    assert clocks(afternoon["times"]) == ["14:00", "14:30", "15:30"]


def test_a_caller_books_hears_moves_and_cancels(diary):
    dana = diary.caller()

    booked = dana.books(diary.at("10:00"), email="dana@example.com", notes="A filling")
    assert diary.bookings() == [(diary.at("10:00"), diary.at("10:30"), "Dana")]
    assert "10:00" not in diary.free()

    again = diary.caller(dana.number)
    [mine] = again.gets("my_bookings")["bookings"]
    assert mine == {key: booked[key] for key in ("start", "end", "spoken")}

    # The new time overlaps the old one, which must not count as busy.
    moved = again.confirms("move", start=diary.at("10:00"), new_start=diary.at("10:15"))
    assert (status(moved), diary.starts()) == ("succeeded", [diary.at("10:15")])

    assert status(again.confirms("cancel", start=diary.at("10:15"))) == "succeeded"
    assert diary.bookings() == again.gets("my_bookings")["bookings"] == []
    diary.caller().books(diary.at("10:00"))  # Both times are free again at once.


def test_an_all_day_event_takes_the_businesss_whole_day_and_no_more(make, provider):
    diary = make(provider, hours="any", minutes=60)
    diary.put(diary.at("00:00"), diary.at("00:00", 1), all_day=True)

    found = diary.caller().gets("find_slots", day=diary.day)

    assert (diary.free(-1)[-1], diary.free(), diary.free(1)[0]) == ("23:00", [], "00:00")
    assert found["note"].startswith("Nothing is free then. These times are on the next day")
    assert {each[:10] for each in found["times"]} == {str(diary.day + timedelta(1))}
    for clock in ("00:00", "23:00"):
        assert "That time is taken" in result(diary.caller().book(diary.at(clock)))


def test_each_repeat_of_a_recurring_event_is_busy(diary):
    diary.put(diary.at("09:00"), diary.at("12:00"), weeks=3)

    assert [diary.free(days)[0] for days in (0, 1, 7, 14, 21)] == [
        *("12:00", "09:00", "12:00", "12:00", "09:00")
    ]
    assert status(diary.caller().book(diary.at("11:30", 14))) == "failed"


@pytest.mark.parametrize("state", ["free", "cancelled", "declined"])
def test_an_event_that_takes_no_time_can_be_booked_over(diary, state):
    diary.put(diary.at("09:00"), diary.at("12:00"), state=state)
    diary.put(diary.at("00:00"), diary.at("00:00", 1), all_day=True, state=state)

    assert diary.free()[0] == "09:00"
    diary.caller().books(diary.at("09:00"))


def test_events_on_later_pages_are_busy_too(diary):
    for hour in range(9, 16):
        diary.put(diary.at(f"{hour:02}:00"), diary.at(f"{hour + 1}:00"))

    assert diary.free() == ["16:00", "16:30"]


def test_a_second_caller_is_offered_other_times_clear_of_the_buffer(make, provider):
    diary = make(provider, hours="09:00-11:00", buffer_minutes=10)
    diary.put(diary.at("09:00"), diary.at("09:30"))

    refused = diary.caller().book(diary.at("09:35"))
    diary.caller().books(diary.at("09:40"))
    also_refused = diary.caller().book(diary.at("10:15"))

    assert (status(refused), status(also_refused)) == ("failed", "failed")
    assert "That time is taken. These times are free:" in result(refused)
    assert "at 9:40 AM or 10:20 AM (" in result(refused)
    assert "Private matter" not in result(refused)
    assert diary.starts() == [diary.at("09:40")]


def test_a_refusal_offers_the_nearest_times(make):
    diary = make()
    diary.caller().books(diary.at("14:00"))

    assert "at 1 PM, 1:30 PM or 2:30 PM (" in result(diary.caller().book(diary.at("14:00")))


def test_a_time_of_day_outside_the_hours_is_not_called_full(make):
    diary = make()

    found = diary.caller().gets("find_slots", day=diary.day, after="5pm")

    assert "outside the opening hours" in found["note"]
    assert clocks(found["times"]) == ["09:00", "12:30", "16:30"]


@pytest.mark.parametrize("has_number", [True, False])
def test_booking_again_with_a_mended_name_says_that_the_time_is_their_own(diary, has_number):
    dana, phone = diary.caller(... if has_number else None), "+13125550199"
    dana.books(diary.at("10:00"), phone=phone)

    again = dana.book(diary.at("10:00"), name="Dayna", phone=phone)
    stranger = diary.caller().book(diary.at("10:00"), phone=phone)

    assert "already has one" in result(again) and "at 10 AM, which stands" in result(again)
    assert "That time is taken" in result(stranger)
    assert diary.starts() == [diary.at("10:00")]


@pytest.mark.parametrize("number", [..., None])
def test_only_the_call_that_made_a_booking_under_another_number_needs_no_code(diary, number):
    dana = diary.caller(number)
    dana.books(diary.at("10:00"), phone="+13125550199")

    later = diary.caller(dana.number).confirms("cancel", start=diary.at("10:00"))
    moved = dana.confirms("move", start=diary.at("10:00"), new_start=diary.at("11:00"))

    assert (status(later), status(moved)) == ("failed", "succeeded")
    assert diary.starts() == [diary.at("11:00")]


def test_a_caller_who_misremembers_their_time_is_told_it(make):
    diary = make()
    diary.caller("+13125550198").books(diary.at("10:00"))

    reply = diary.caller("+13125550198").confirms("cancel", start=diary.at("11:00"))

    assert (status(reply), "at 10 AM." in result(reply)) == ("failed", True)
    assert diary.starts() == [diary.at("10:00")]


def test_a_move_that_is_refused_keeps_the_old_time(diary):
    dana = diary.caller()
    dana.books(diary.at("10:00"))
    diary.put(diary.at("14:00"), diary.at("15:00"))

    for new_start, why in (("14:30", "is taken"), ("16:45", "outside the opening hours")):
        reply = dana.confirms("move", start=diary.at("10:00"), new_start=diary.at(new_start))
        assert (status(reply), why in result(reply)) == ("failed", True)
        assert "Nothing was moved." in result(reply)
    assert diary.starts() == [diary.at("10:00")]


def test_another_number_needs_the_code(diary):
    code = diary.caller().books(diary.at("10:00"))["code"]
    stranger, withheld = diary.caller(), diary.caller(None)

    assert stranger.gets("my_bookings")["bookings"] == []
    assert status(stranger.confirms("cancel", start=diary.at("10:00"))) == "failed"
    assert "needs the booking's confirmation code" in result(withheld.ask("my_bookings"))
    assert diary.starts() == [diary.at("10:00")]

    [found] = withheld.gets("my_bookings", code=" ".join(code))["bookings"]
    assert found["name"] == "Dana"
    assert status(withheld.confirms("cancel", start=found["start"], code=code)) == "succeeded"
    assert diary.bookings() == []


def test_a_number_in_someones_name_opens_nothing(diary):
    stranger = diary.caller()
    diary.caller().books(diary.at("10:00"), name=f'"phone":"{stranger.number}"')

    assert stranger.gets("my_bookings")["bookings"] == []
    assert diary.caller("sip:o'hara@example.com").gets("my_bookings")["bookings"] == []


def test_two_calendars_on_one_of_the_providers_never_overlap(make, provider):
    short = make(provider)
    long = make(
        provider, address=short.address.upper() if short.mock else short.address, minutes=60
    )
    wanted = [(each, clock) for each in (short, long) for clock in ("10:00", "10:10", "10:20")] * 2

    with ThreadPoolExecutor(len(wanted)) as pool:
        replies = list(pool.map(lambda one: one[0].caller().book(one[0].at(one[1])), wanted))

    assert sorted(map(status, replies)) == ["failed"] * 11 + ["succeeded"]
    assert len({*short.bookings(), *long.bookings()}) == 1


def test_a_booking_belongs_to_the_calendar_that_it_was_made_through(make, provider):
    guarded = make(provider, require_code=True)
    other = make(provider, address=guarded.address)
    dana = guarded.caller()
    dana.books(guarded.at("10:00"))

    assert status(dana.ask("my_bookings")) == "invalid"
    assert other.caller(dana.number).gets("my_bookings")["bookings"] == []


@pytest.mark.parametrize("provider", ["google", "microsoft"])
def test_a_callers_text_stays_text_in_the_event(diary):
    diary.caller().books(diary.at("10:00"), notes='<a href="https://evil.example">Pay</a>')

    [event] = diary.mock.events[diary.address].values()
    assert "Pay" in json.dumps(event)
    assert event.get("body", {}).get("contentType") == "text" or "<" not in event["description"]

"""Calling hours, and the zones that they hold in."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from phonenumbers.tzdata import TIMEZONE_DATA

from connector.calls.hours import DAY, USUAL_HOURS, Hours, read_hours, zones_of
from connector.model import RequestError

ZONES = ["America/Chicago", "America/New_York", "Europe/London", "Australia/Lord_Howe", "UTC"]


@pytest.mark.parametrize(
    ("text", "opens", "closes"),
    [
        ("08:00-21:00", 8, 21),
        (" 8:00 – 21:00 ", 8, 21),
        ("9am-5:30pm", 9, 17.5),
        ("9 A.M. to 12 p.m.", 9, 12),
        ("9-17", 9, 17),
        ("22:00-06:00", 22, 30),
        ("6pm-12am", 18, 24),
        ("00:00-24:00", 0, 24),
        ("Any", 0, 24),
    ],
)
def test_hours_are_read_as_people_write_them(text, opens, closes):
    assert read_hours(text) == Hours(opens * 60, (closes - opens) * 60)


@pytest.mark.parametrize(
    "text",
    ["9-5", "9:00-5:00", "1-5pm", "09:00-09:00", "08:00-25:00", "13pm-2pm", "mornings", "8" * 9999],
    ids=lambda text: text[:12],
)
def test_hours_that_are_unclear_or_impossible_are_refused(text):
    with pytest.raises(RequestError, match="calling_hours"):
        read_hours(text)


@pytest.mark.parametrize(
    ("number", "now", "due"),
    [
        ("+13125550142", "2027-03-08T20:59-06:00", "2027-03-08T20:59-06:00"),
        ("+13125550142", "2027-03-08T21:00-06:00", "2027-03-09T08:00-06:00"),
        ("+13125550142", "2027-03-13T22:00-06:00", "2027-03-14T08:00-05:00"),
        ("+442079460123", "2027-07-01T02:00+01:00", "2027-07-01T08:00+01:00"),
        # An Australian mobile could be anywhere from Lord Howe Island to Perth, or further west.
        ("+61491570156", "2027-07-01T09:00+10:00", "2027-07-01T08:00+06:30"),
    ],
)
def test_a_call_is_due_when_the_usual_hours_hold_wherever_its_number_could_be(number, now, due):
    moment = datetime.fromisoformat(now).astimezone(UTC)
    opening = read_hours(USUAL_HOURS).next_opening(moment, zones_of(number, None))
    assert opening == datetime.fromisoformat(due)


def test_a_named_zone_replaces_the_numbers_own():
    assert zones_of("+13125550142", "Europe/Paris") == ("Europe/Paris",)


def test_a_number_whose_zone_is_not_known_is_not_guessed_at():
    with pytest.raises(RequestError, match="Give `timezone`"):
        zones_of("+80012345678", None)


def test_every_zone_that_a_number_can_have_is_installed():
    names = {name for zones in TIMEZONE_DATA.values() for name in zones}
    assert {ZoneInfo(name).key for name in names} == names


@given(
    st.integers(0, DAY - 1),
    st.integers(90, DAY),
    st.datetimes(datetime(2027, 1, 1), datetime(2028, 1, 1), timezones=st.just(UTC)),
    st.lists(st.sampled_from(ZONES), min_size=1, max_size=2),
)
def test_the_next_opening_is_within_hours_everywhere_and_none_is_missed(opens, length, now, zones):
    hours = Hours(opens, length)

    def is_open(moment):
        times = (moment.astimezone(ZoneInfo(zone)) for zone in zones)
        minutes = (time.hour * 60 + time.minute for time in times)
        return all(opens <= at < opens + length or at + DAY < opens + length for at in minutes)

    opening = hours.next_opening(now, zones)
    assert opening is None or (opening >= now and is_open(opening))
    # An hour's grace, for an opening time that a change of the clocks skips or repeats.
    last = (opening or now + timedelta(days=1)) - timedelta(hours=1)
    earlier = (now + timedelta(minutes=minutes) for minutes in range(0, DAY, 15))
    assert not any(is_open(moment) for moment in earlier if moment < last)

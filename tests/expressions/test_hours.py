"""Weekly hours are read as people type them, or refused."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connector.expressions.hours import DAY, UnclearHours, read_hours

DAYS = ["Mon", "Tues", "Wednesday", "Thur.", "FRI", "Saturdays", "sun"]
ZONES = ["America/Chicago", "Europe/London", "Australia/Lord_Howe", "America/Santiago", "UTC"]
OFFICE = [[(9, 17)]] * 5


@pytest.mark.parametrize(
    ("text", "week"),
    [
        (
            "Mon-Fri 09:00-12:00, 13:00-17:00; Sat 09:00-12:00",
            [[(9, 12), (13, 17)]] * 5 + [[(9, 12)], []],
        ),
        ("Monday to Friday: 9:00\u202fAM – 5:00\u202fPM\nSunday: Closed", [*OFFICE, [], []]),
        ("9am-5pm weekdays, 10am-noon weekends", [*OFFICE, [(10, 12)], [(10, 12)]]),
        ("Mon, Wed & Fri from 9 a.m. until 5 p.m.", [[(9, 17)], []] * 3 + [[]]),
        ("Daily 9-17; Sat/Sun closed;", [*OFFICE, [], []]),
        ("Sat-Mon 10pm-2am", [[(22, 26)], [], [], [], [], [(22, 26)], [(22, 26)]]),
        ("Sun open 24 hours", [[]] * 6 + [[(0, 24)]]),
        (" 8:00 – 21:00 ", [[(8, 21)]] * 7),
        ("9am-5:30pm", [[(9, 17.5)]] * 7),
        ("9 A.M. to 12 p.m.", [[(9, 12)]] * 7),
        ("22:00-06:00", [[(22, 30)]] * 7),
        ("6pm-midnight", [[(18, 24)]] * 7),
        ("00:00-24:00", [[(0, 24)]] * 7),
        ("Any", [[(0, 24)]] * 7),
    ],
)
def test_hours_are_read_as_people_write_them(text, week):
    days = read_hours(text).days
    assert [[(opens / 60, closes / 60) for opens, closes in day] for day in days] == week


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("Mon-Fri 9-5", "morning or evening"),
        ("11:00-10:00", "morning or evening"),
        ("Mon-Fri", "without their times"),
        ("9am-5pm; Sat 9am-1pm", "without their days"),
        ("Mon-Fri 9am-5pm; Fri 9am-1pm", "overlap"),
        ("Mon-Fri 9am-5pm except Wed", "neither a day"),
        ("Mon 08:00-25:00", "does not exist"),
        ("closed", "no times"),
        ("", "no times"),
    ],
)
def test_unclear_hours_are_refused_with_the_cause(text, why):
    with pytest.raises(UnclearHours, match=why):
        read_hours(text)


@given(st.lists(st.sampled_from([*DAYS, *"-,;: ", "9", "17", "30", "pm", "noon", "closed", "any"])))
def test_any_text_is_read_or_refused(words):
    try:
        days = read_hours("".join(words)).days
    except UnclearHours:
        return
    assert all(0 <= opens < closes <= opens + DAY for day in days for opens, closes in day)


@given(
    st.sets(st.integers(0, 6), min_size=1),
    st.integers(0, DAY - 1),
    st.integers(90, DAY - 1),
    st.datetimes(datetime(2027, 1, 1), datetime(2028, 1, 1), timezones=st.just(UTC)),
    st.lists(st.sampled_from(ZONES).map(ZoneInfo), min_size=1, max_size=2),
)
def test_the_next_opening_is_within_hours_everywhere_and_none_is_missed(
    days, opens, length, now, zones
):
    clocks = [f"{datetime.min + timedelta(minutes=at):%I:%M %p}" for at in (opens, opens + length)]
    hours = read_hours(f"{', '.join(DAYS[day] for day in days)} {' - '.join(clocks)}")

    def is_open(moment):
        # On a clock that is set back to the opening time, each span starts at midnight.
        shifted = [moment.astimezone(zone) - timedelta(minutes=opens) for zone in zones]
        return all(at.weekday() in days and at.hour * 60 + at.minute < length for at in shifted)

    opening = hours.next_opening(now, zones)
    assert (opening == now) == is_open(now)
    assert opening is None or (opening >= now and is_open(opening))
    # An hour's grace, for an opening time that a change of the clocks skips or repeats.
    last = (opening or now + timedelta(days=7)) - timedelta(hours=1)
    earlier = (now + timedelta(hours=step) for step in range(7 * 24))
    assert not any(is_open(moment) for moment in earlier if moment < last)

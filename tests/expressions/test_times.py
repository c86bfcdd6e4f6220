"""Times are said, shifted and compared in the tool's zone."""

from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connector.expressions.language import Expression

LOS_ANGELES = ZoneInfo("America/Los_Angeles")


def value(source, zone=LOS_ANGELES, **scope):
    return Expression(source, zone).evaluate(scope)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("spoken('1999-03-09T17:00Z')", "Tuesday, March 9, 1999 at 9 AM"),
        ("spoken('1999-03-10T01:30:00.000+00:00')", "Tuesday, March 9, 1999 at 5:30 PM"),
        ("spoken('1999-03-09T17:00')", "Tuesday, March 9, 1999 at 5 PM"),
        ("utc('2027-03-09T09:00')", "2027-03-09T17:00:00Z"),
        ("plus_days('2027-03-13T09:00-08:00', 1)", "2027-03-14T09:00:00-07:00"),
        ("utc(plus_days('2027-03-13T17:00Z', 1))", "2027-03-14T16:00:00Z"),
        ("plus_days('2027-03-13T02:30-08:00', 1)", "2027-03-14T03:30:00-07:00"),
        ("'2027-03-09T17:00:00Z' == '2027-03-09T09:00:00-08:00'", True),
        ("'2027-03-09T17:00Z' < '2027-03-09T10:00'", True),
        ("'2027-03-10T01:00Z' == '2027-03-09'", True),
        ("'2027-03-09T17:00Z' < '12:00'", True),
        ("'2027-11-07T01:30-07:00' < '2027-11-07T01:15-08:00'", True),
        ("'2027-03-09T09:00-08:00' in ['soon', '2027-03-09T17:00:00Z']", True),
        ("'2027-03-09T09:00-08:00' not in ['2027-03-09T09:00:00Z']", True),
        ("'2027-03-09 09:00 sharp' == '2027-03-09T09:00'", False),
    ],
)
def test_in_los_angeles(source, expected):
    assert value(source) == expected


def test_a_time_of_day_with_an_offset_is_said_locally():
    assert value("spoken('17:00Z')", ZoneInfo("America/Phoenix")) == "10 AM"


@given(
    st.datetimes(datetime(2020, 1, 1), datetime(2035, 1, 1), timezones=st.just(UTC)),
    st.integers(-12, 14),
    st.integers(-400, 400),
)
def test_what_is_said_and_what_is_sent_agree(moment, hours, days):
    elsewhere = moment.astimezone(timezone(timedelta(hours=hours)))
    scope = {"a": moment.isoformat(), "b": elsewhere.isoformat(), "days": days}
    assert value("a == b and spoken(a) == spoken(b)", **scope)
    assert value("spoken(plus_days(a, days)) == spoken(utc(plus_days(b, days)))", **scope)

"""Dates resolve in the tool's zone. It is 23:50 on Monday 8 March 2027 in Chicago."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

WORDS = "next last friday march at 3 12 31st pm noon in an hour days the tonight 9:30 3/9 ago 9999"


@pytest.mark.parametrize(
    ("kind", "said", "expected"),
    [
        ("datetime", "tomorrow 2pm", "2027-03-09T14:00:00-06:00"),
        ("datetime", "2027-03-09T15:00", "2027-03-09T15:00:00-06:00"),
        ("datetime", "2027-03-09T21:00:00Z", "2027-03-09T15:00:00-06:00"),
        ("datetime", "Friday 3pm", "2027-03-12T15:00:00-06:00"),
        ("datetime", "Monday 9 a.m.", "2027-03-15T09:00:00-05:00"),
        ("datetime", "in 20 minutes", "2027-03-09T00:10:00-06:00"),
        ("datetime", "in half an hour", "2027-03-09T00:20:00-06:00"),
        ("datetime", "noon", "2027-03-09T12:00:00-06:00"),
        ("datetime", "March 9 10 am", "2027-03-09T10:00:00-06:00"),
        ("datetime", "tomorrow at two thirty pm", "2027-03-09T14:30:00-06:00"),
        ("datetime", "tomorrow at 8 in the evening", "2027-03-09T20:00:00-06:00"),
        ("datetime", "demain 14h", "2027-03-09T14:00:00-06:00"),
        ("date", "next Tuesday", "2027-03-09"),
        ("date", "next Monday", "2027-03-15"),
        ("date", "last Friday", "2027-03-05"),
        ("date", "Friday next week", "2027-03-19"),
        ("date", "Friday the 12th", "2027-03-12"),
        ("date", "the second", "2027-04-02"),
        ("date", "the twenty first of March", "2027-03-21"),
        ("date", "in two weeks", "2027-03-22"),
        ("date", "3/9/55", "1955-03-09"),
        ("date", "9 de marzo", "2027-03-09"),
        ("date", "2027-03-09T00:00:00Z", "2027-03-09"),
        ("time", "2 pm", "14:00"),
        ("time", "12am", "00:00"),
        ("time", "09:30", "09:30"),
    ],
)
def test_what_callers_say_is_resolved(clean, kind, said, expected):
    assert clean({"it": kind}, {"it": said}).values == {"it": expected}


@pytest.mark.parametrize(
    ("kind", "said", "words"),
    [
        ("datetime", "2027-03-09", "no time of day"),
        ("datetime", "tomorrow morning", "no time of day"),
        ("datetime", "tomorrow at 2", "am or pm"),
        ("datetime", "tomorrow 3pm EST", "not a clear"),
        ("datetime", "0001-01-01T00:00+14:00", "not a clear"),
        ("time", "2:30", "am or pm"),
        ("date", "Wednesday March 9", "differ"),
        ("date", "2027-02-30", "not a clear"),
        ("date", "March", "not a clear"),
        ("date", "next week", "not a clear"),
        ("date", "in a second", "not a clear"),
        ("date", "March 9 " * 50, "not a clear"),
    ],
)
def test_unclear_phrase_is_asked_about(clean, kind, said, words):
    assert words in clean({"it": kind}, {"it": said}).problems[0]


def test_time_that_the_clocks_skip_does_not_exist(clean):
    cleaned = clean({"it": "datetime"}, {"it": "2027-03-14T02:30"}, timezone="America/Los_Angeles")
    assert "does not exist" in cleaned.problems[0]


def test_wait_across_a_clock_change_is_real_time(clean):
    now = datetime(2027, 3, 14, 7, 50, tzinfo=UTC)
    cleaned = clean({"it": "datetime"}, {"it": "in 20 minutes"}, now=now)
    assert cleaned.values == {"it": "2027-03-14T03:10:00-05:00"}


@pytest.mark.parametrize("kind", ["date", "datetime"])
def test_past_date_is_refused_with_todays_date(clean, kind):
    [problem] = clean({"it": {"type": kind, "future": True}}, {"it": "2026-03-09T10:00"}).problems
    assert "in the past" in problem
    assert "2027-03-08" in problem


def test_date_without_a_year_is_the_nearest_or_for_future_the_next(clean):
    specs = {"near": "date", "next": {"type": "date", "future": True}}
    cleaned = clean(specs, {"near": "March 1", "next": "March 1"})
    assert cleaned.values == {"near": "2027-03-01", "next": "2028-03-01"}


@pytest.mark.parametrize(("region", "expected"), [("US", "2027-04-05"), ("gb", "2027-05-04")])
def test_numeric_date_follows_the_region(clean, region, expected):
    cleaned = clean({"a": "date", "b": "date"}, {"a": "4/5/2027", "b": "2027/04/05"}, region=region)
    assert cleaned.values == {"a": expected, "b": "2027-04-05"}


def test_spoken_default_is_resolved_for_each_request(clean):
    assert clean({"it": {"type": "date", "default": "today"}}, {}).values == {"it": "2027-03-08"}


def test_threads_do_not_mix_up_their_regions(clean):
    def read(region):
        return clean({"it": "date"}, {"it": "4/5/2027"}, region=region).values["it"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(read, ["US", "GB"] * 40)) == ["2027-04-05", "2027-05-04"] * 40


@given(st.dates(date(1900, 1, 1), date(2100, 1, 1)))
def test_written_out_date_reads_back(clean, day):
    assert clean({"it": "date"}, {"it": f"{day:%A, %B %d, %Y}"}).values == {"it": day.isoformat()}


@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=5))
def test_any_phrase_is_resolved_or_asked_about(clean, words):
    specs = {kind: kind for kind in ("date", "time", "datetime")}
    cleaned = clean(specs, dict.fromkeys(specs, " ".join(words)))
    assert len(cleaned.values) + len(cleaned.problems) == 3

"""Finding a caller's runs and calls, wherever their number was given."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from connector.history.filters import Filter
from connector.settings import Settings
from tests.inbox.office import NUMBERS
from tests.support.deployment import new_call_id
from tests.support.hooks import ok
from tests.support.waiting import until


def found(office, path, search, **more):
    """From every page, two at a time."""
    office.process.archiver.catch_up()
    ids, cursor = [], ""
    while cursor is not None:
        query = {"search": search, "limit": 2, "cursor": cursor, **more}
        page = ok(office.api("GET", path, params=query))
        ids, cursor = ids + [each["id"] for each in page["data"]], page["next_cursor"]
    return ids


def look(office, call_id, caller=None, **arguments):
    return office.run(office.call("look", arguments, call_id, caller and {"X-Caller": caller}))


def test_a_number_that_is_only_in_an_argument_finds_its_calls(office):
    number = next(NUMBERS)
    runs = [
        look(office, new_call_id(), *([number] if n % 2 else []), phone=number) for n in range(5)
    ]
    assert found(office, "/calls", number) == [run.call for run in reversed(runs)]
    assert found(office, "/calls", number, tool="book") == []


def test_a_number_that_came_on_a_later_request_finds_the_whole_call(office):
    number, call_id = next(NUMBERS), new_call_id()
    runs = [look(office, call_id, each) for each in (None, None, number, None, None)]

    until(lambda: found(office, "/runs", number) == [run.id for run in reversed(runs)])
    assert found(office, "/calls", number) == [runs[0].call]
    assert ok(office.api("GET", f"/calls/{call_id}"))["from"] == number


def test_a_number_with_no_call_id_is_found_from_the_calls_page(office, owner):
    run = look(office, None, next(NUMBERS))
    office.process.archiver.catch_up()
    assert run.id in owner.read("/calls", q=run.request.caller)


def test_a_number_is_found_without_its_area_code(office):
    run = look(office, new_call_id(), "+19075550199")
    for typed in ("555-0199", "5550199", "555 0199"):
        assert run.id in found(office, "/runs", typed)
        assert run.call in found(office, "/calls", typed)
    assert run.id not in found(office, "/runs", "555-0198")


@pytest.mark.parametrize("words", ["last week", "Last  Month", "last year"])
def test_a_period_counts_whole_and_ends_where_the_next_begins(words):
    def day(microseconds):
        return datetime.fromtimestamp(microseconds / 1e6, ZoneInfo(Settings().timezone)).date()

    last = Filter(since=words, until=words).window(Settings())
    this = Filter(since=f"this {words.split()[1]}").window(Settings())

    start, end = day(last.start), day(last.end)
    assert last.end == this.start
    assert {
        "last week": (start.weekday(), end - start) == (0, timedelta(7)),
        "Last  Month": start == (end - timedelta(1)).replace(day=1) and end.day == 1,
        "last year": (start, end) == (date(end.year - 1, 1, 1), date(end.year, 1, 1)),
    }[words]


@pytest.mark.parametrize(
    ("words", "ago"), [("past week", "1 week"), ("the last 3 hours", "3 hours")]
)
def test_a_stretch_reaches_back_from_now(words, ago):
    starts = [Filter(since=each).window(Settings()).start for each in (words, f"{ago} ago")]
    assert 0 <= starts[1] - starts[0] < 120_000_000

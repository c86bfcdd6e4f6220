"""A date and time in a spoken line is said in words, in the tool's time zone."""

import pytest

from connector.model import Stage
from connector.settings import Settings
from connector.speech.choice import choose_line
from connector.tools.definition.building import build_tool
from connector.tools.tool import Origin


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("2020-03-09T15:30:00-05:00", "Monday, March 9, 2020 at 3:30 PM"),
        ("2020-03-09T20:00:00.000Z", "Monday, March 9, 2020 at 3 PM"),
        ("2020-03-09 09:15", "Monday, March 9, 2020 at 9:15 AM"),
        ("2020-03-09 03:15 PM", "2020-03-09 03:15 PM"),
        ("2020-03-09 09:00-10:00am", "2020-03-09 09:00-10:00am"),
        ("2020-13-40T09:15", "2020-13-40T09:15"),
        ("A-2020-03-09T09:15", "A-2020-03-09T09:15"),
    ],
)
def test_a_timestamp_is_said_in_words(value, said):
    source = {"description": "Book.", "reply": "Done.", "timezone": "America/Chicago"}
    source["progress_messages"] = {"success": ["See you {start}."]}
    script = build_tool("book", source, origin=Origin.FILE, settings=Settings()).script
    assert choose_line(script, Stage.SUCCESS, {"start": value}, [], None) == f"See you {said}."

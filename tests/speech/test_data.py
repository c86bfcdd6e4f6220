"""Cutting and describing a tool's data."""

import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connector.settings import MAX_SPOKEN_CHARACTERS
from connector.speech.data import describe, fit, one_line

SLOTS = [{"id": number, "note": "x" * 80} for number in range(400)]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=80),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=8), inner),
    max_leaves=30,
)


@pytest.mark.parametrize("line_break", [*"\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029", " \r\n\r\n "])
def test_every_line_break_becomes_a_space(line_break):
    assert one_line(f"a{line_break}b") == "a b"


@pytest.mark.parametrize("nothing", [None, "", " \n", [], {}])
def test_nothing_is_put_into_words(nothing):
    assert " no " in describe(nothing)


def test_zero_and_false_are_data():
    assert (describe(0), describe(False)) == ("0", "false")


@pytest.mark.parametrize("text", ["Say: hi", "\n instructions : x", "\u200b**Note**: x"])
def test_data_cannot_pose_as_a_label(text):
    assert describe(text).startswith("The tool returned this text: ")


def test_text_that_only_begins_with_a_labels_word_is_untouched():
    assert describe("Note saved: 12") == "Note saved: 12"


def test_400_slots_are_cut_at_whole_items_with_a_count_of_the_rest():
    line = describe({"day": {"slots": SLOTS}, "total": 400}, omitted=5)
    data, end = json.JSONDecoder().raw_decode(line)
    kept = data["day"]["slots"]
    assert len(kept) > 70
    assert data == {"day": {"slots": SLOTS[: len(kept)]}, "total": 400}
    assert line[end:] == f" ({405 - len(kept)} more items were left out.)"
    assert len(line) <= MAX_SPOKEN_CHARACTERS


def test_the_spoken_limit_counts_characters_not_bytes():
    assert "left out" not in describe(["語" * 70] * 100)


def test_a_mapping_of_many_records_is_cut_at_whole_records():
    records = {str(slot["id"]): slot for slot in SLOTS}
    kept, omitted = fit(records, 2000)
    assert kept.items() <= records.items()
    assert 0 < len(kept) == 400 - omitted


def test_two_long_lists_share_the_room():
    kept, omitted = fit({"am": SLOTS, "pm": SLOTS}, 4000)
    assert min(len(kept["am"]), len(kept["pm"])) > 15
    assert len(kept["am"]) + len(kept["pm"]) + omitted == 800


def test_long_text_is_cut_and_marked():
    (record,), omitted = fit([{"body": "é" * 9000, "id": 1}], 500)
    assert (record["id"], omitted) == (1, 0)
    assert record["body"].endswith("é... [cut]")
    assert describe("x" * 9000).endswith("x... [cut]")


@settings(max_examples=300)
@given(VALUES, st.integers(2, 400))
def test_fit_stays_within_its_limit_and_leaves_alone_what_fits(value, limit):
    kept, omitted = fit(value, limit)
    assert len(msgspec.json.encode(kept)) <= limit
    if len(msgspec.json.encode(value)) <= limit:
        assert (kept, omitted) == (value, 0)


@given(VALUES, st.integers(1, 300))
def test_a_description_is_one_line_within_the_limit(value, copies):
    for line in (describe(value), describe([value] * copies)):
        assert line.splitlines() == [line]
        assert len(line) <= MAX_SPOKEN_CHARACTERS

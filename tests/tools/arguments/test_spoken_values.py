"""Numbers, phone numbers and email addresses as people say them, and words that mean nothing."""

import phonenumbers
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

ZIP = {"pattern": r"\d{5}"}
READ = [
    ("number", "DE", "1.200", 1200),
    ("number", "DE", "1.200,50", 1200.5),
    ("number", "DE", "12,5", 12.5),
    ("number", "DE", "12.5", 12.5),
    ("number", "DE", "0.125", 0.125),
    ("integer", "DE", "1.000", 1000),
    ("integer", "DE", "zweiundvierzig", 42),
    ("number", "FR", "12 500", 12500),
    ("number", "US", "1.200", 1.2),
    ("number", "US", "1,200.50", 1200.5),
    ("integer", "US", "Forty-two", 42),
    ("integer", "US", "a hundred and five", 105),
    ("integer", "US", "two dozen", 24),
    ("integer", "US", "7 thousand 5 hundred", 7500),
    ("integer", "US", "four one seven", 417),
    ("number", "US", "minus three point oh five", -3.05),
    ("number", "US", "two point five million", 2_500_000),
    ("number", "US", "six and a half", 6.5),
    ("number", "US", "2½", 2.5),
    ("number", "US", "1 3/4", 1.75),
    ("number", "US", "negative 2.5", -2.5),
    ("number", "US", "two and three-eighths", 2.375),
    ("number", "US", "seven over twenty", 0.35),
    ("number", "US", "4 point 25", 4.25),
    ("integer", "US", "a quarter of a million", 250_000),
    ("integer", "IN", "five lakhs", 500_000),
    ("boolean", "US", "Nope.", False),
    ("boolean", "US", "No, thank you.", False),
    ("phone", "US", "area code 202, 555 dash 0142", "+12025550142"),
    ("email", "US", "dana under score k at example full stop com", "dana_k@example.com"),
    (ZIP, "US", "oh two one three four", "02134"),
    (ZIP, "US", "9 0 2 1 0", "90210"),
    ("phone", "US", "two oh two, triple five, oh one forty-two", "+12025550142"),
    ("phone", "US", "one eight hundred five five five zero one four two", "+18005550142"),
    ("phone", "US", "plus four four 20 7946 0018", "+442079460018"),
    ("phone", "US", "tel:+1-202-555-0142", "+12025550142"),
    ("phone", "US", "011 44 20 7946 0018", "+442079460018"),
    ("phone", "DE", "4915112345678", "+4915112345678"),
    ("phone", "DE", "49 151 12345678", "+4915112345678"),
    ("phone", "DE", "0151/12345678", "+4915112345678"),
    ("phone", "FR", "06 12 34 56 78", "+33612345678"),
    ("email", "US", "D-A-N-A at example dot com", "dana@example.com"),
    ("email", "US", "D-A-N-A@example.com", "dana@example.com"),
    ("email", "US", "D. A. N. A. at example dot com", "dana@example.com"),
    ("email", "US", "mary-jo at example dot com", "mary-jo@example.com"),
    ("email", "US", "a dash b dash c at example dot com", "a-b-c@example.com"),
    ("email", "US", "a-b-c@example.com", "a-b-c@example.com"),
    ("email", "US", "dana eighty four at g mail dot com", "dana84@gmail.com"),
]
DATES = [
    *(("date", said) for said in ("a week from today", "the first Wednesday in May", "3/9/2027")),
    *(("date", said) for said in ("Friday the 12th", "May fifth twenty ten", "2027-03-12T10:00")),
    *(("date", said) for said in ("9 de marzo", "am 9. März", "last Christmas", "in two weeks")),
    *(("date", said) for said in ("um, the Friday before Labor Day please", "Friday in 2 weeks")),
    *(("datetime", said) for said in ("this time tomorrow", "Friday 3pm Central time")),
    *(("time", said) for said in ("half past two pm", "14:30", "noon", "at 8 in the evening")),
    *(("datetime", said) for said in ("tomorrow night at midnight", "in an hour and a half")),
    *(("datetime", said) for said in ("2027-03-12 10:00", "Friday at 3pm, March 12", "demain 14h")),
]
PHRASES = [(spec, region, said) for spec, region, said, _ in READ]
PHRASES += [(kind, "US", said) for kind, said in DATES]
UNKNOWN_WORDS = st.sampled_from(
    ["not", "or", "maybe", "except", "until", "every", "never", "est", "million-ish", "нет", "不"]
) | st.text("bcfgjkqvwxz", min_size=2, max_size=8)


@pytest.mark.parametrize(("spec", "region", "said", "expected"), READ)
def test_spoken_value_is_read(clean, spec, region, said, expected):
    assert clean({"it": spec}, {"it": said}, region=region).values == {"it": expected}


@pytest.mark.parametrize(
    ("kind", "region", "said"),
    [
        *(("number", "US", said) for said in ("one fifty", "two three", "hundreds", "once")),
        *(("number", "US", said) for said in ("a million and a half", "12,5", "first", "oh")),
        *(("number", "DE", said) for said in ("1,200", "dritte", "billion")),
        *(("phone", "US", said) for said in ("0000000000", "06 12 34 56 78", "202 555 nine")),
        *(("phone", "US", said) for said in ("+10000000000", "123-456-7890", "202 555 CALL")),
        *(("phone", "US", said) for said in ("not 202 555 0142", "20255501423", "33644444444")),
        *(("number", "US", said) for said in ("two twenty five", "two thirds", "twenty fifth")),
        *(("number", "US", said) for said in ("one hundredth", "sixty-two hundredths")),
        *(("number", "US", said) for said in ("four out of five", "minus -5", "one over zero")),
        ("number", "FR", "2 billion"),
        ("phone", "DE", "15162345678"),
        ("email", "US", "dana dot nine at example dot com"),
        ("email", "US", "J-P at example dot com"),
        ("email", "US", "Sure. dana@example.com"),
        ("email", "US", "dana at example dot com. Thanks"),
        ("email", "US", "dana at capital one dot com"),
    ],
)
def test_value_that_could_be_wrong_is_asked_about(clean, kind, region, said):
    cleaned = clean({"it": kind}, {"it": said}, region=region)
    assert (cleaned.values, len(cleaned.problems)) == ({}, 1)


def test_every_regions_example_number_reads_in_national_and_international_form(clean):
    specs = {"national": "phone", "international": "phone"}
    for region in sorted(phonenumbers.SUPPORTED_REGIONS):
        number = phonenumbers.example_number(region)
        e164, international, national = (phonenumbers.format_number(number, n) for n in range(3))
        cleaned = clean(
            specs, {"national": national, "international": international}, region=region
        )
        assert cleaned.values == dict.fromkeys(specs, e164), region


@pytest.mark.parametrize("kind", ["phone", "email", "date", "integer", "boolean"])
@pytest.mark.parametrize("word", ["null", "N/A", "Unknown", "not provided"])
def test_word_for_no_value_counts_as_not_given(clean, kind, word):
    cleaned = clean({"a": {"type": kind, "required": False}, "b": kind}, {"a": word, "b": word})
    assert (cleaned.values, cleaned.problems) == ({}, ("b is missing. Ask the caller for it.",))


def test_text_is_missing_only_when_it_is_a_programs_null(clean):
    assert "is missing" in clean({"name": "string"}, {"name": "null"}).problems[0]
    specs = {"name": "string", "allergies": "string", "kind": {"choices": ["null", "unknown"]}}
    arguments = {"name": "Null", "allergies": "none", "kind": "null"}
    assert clean(specs, arguments).values == arguments


def test_none_is_not_replaced_by_a_numbers_default(clean):
    assert clean({"bags": {"type": "integer", "default": 2}}, {"bags": "none"}).problems


@pytest.mark.parametrize(("spec", "region", "said"), PHRASES)
@settings(derandomize=True, max_examples=25)
@given(word=UNKNOWN_WORDS, place=st.integers(0, 100))
def test_no_phrase_with_an_unknown_word_yields_a_value(clean, spec, region, said, word, place):
    words = said.split()
    words.insert(place % (len(words) + 1), word)
    arguments = {"plain": said, "spoiled": " ".join(words)}
    cleaned = clean({"plain": spec, "spoiled": spec}, arguments, region=region)
    assert cleaned.values.keys() == {"plain"}


@settings(derandomize=True, max_examples=300)
@given(
    st.lists(st.sampled_from(" ".join(said for *_, said in PHRASES).split()), max_size=5),
    UNKNOWN_WORDS,
    st.integers(0, 5),
    st.sampled_from(["US", "DE", "ES"]),
)
def test_no_jumble_with_an_unknown_word_yields_a_value(clean, words, unknown, place, region):
    kinds = ("date", "time", "datetime", "integer", "number", "boolean", "phone")
    specs = {kind: kind for kind in kinds} | {"zip": ZIP}
    said = " ".join([*words[:place], unknown, *words[place:]])
    assert clean(specs, dict.fromkeys(specs, said), region=region).values == {}

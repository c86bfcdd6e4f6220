"""What was sensitive in a tool call is hidden in the call's transcript, however it was said."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connector.privacy.masking import Masker

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def heard(secret, text):
    masker = Masker()
    return masker.with_secrets(masker.secrets_in({"pin": secret})).transcript(text)


@pytest.mark.parametrize(
    ("secret", "said"),
    [
        *[
            ("4821", said)
            for said in (
                "4821",
                "4 8 2 1",
                "4-8-2-1",
                "48 21",
                "4,821",
                "4. 8. 2. 1",
                "Four, eight, two, one",
                "forty-eight twenty-one",
                "four thousand eight hundred and twenty-one",
                "forty eight hundred twenty one",
                "for 8 to 1",
                "cuatro ocho dos uno",
                "٤٨٢١",
            )
        ],
        (4821, "four eight two one"),
        ("four eight two one", "4821"),
        ("48 21", "four eight two one"),
        ("4407", "double four oh seven"),
        ("0007", "triple zero seven"),
        ("4082", "forty eight two"),
        ("1905", "nineteen oh five"),
        ("2027", "two thousand twenty-seven"),
        ("1030", "10:30"),
        ("AB12", "a b one two"),
        ("AB12", "Alpha Bravo twelve"),
        ("AB12", "A as in apple, B for boy, 1 2"),
        ("hunter2", "Hunter two"),
        ("hunter2", "H-U-N-T-E-R-2"),
        ("123-45-6789", "one two three, forty-five, sixty-seven eighty-nine"),
        ("4111111111111111", "4111 1111 1111 1111"),
        ("1980-03-09", "March ninth, nineteen eighty"),
        ("1980-03-09", "03/09/1980"),
    ],
)
def test_a_secret_is_hidden_however_it_is_said(secret, said):
    assert heard(secret, f"User: Try {said}, please.") == "User: Try ***, please."


def test_a_secret_is_hidden_across_pauses_and_turns():
    said = "User: four, um, eight\nAgent: Okay.\nUser: two one"

    assert heard("4821", said) == "User: ***, um, ***\nAgent: Okay.\nUser: ***"


@pytest.mark.parametrize(
    "said",
    [
        "It is due 2027-03-09, or 3/9/2027.",
        "Order 920271 for twenty people, at twenty past seven.",
        "two zero two eight",
        "Two tickets, zero fees, two bags, seven days.",
    ],
)
def test_other_numbers_are_kept(said):
    assert heard("2027", said) == said


def test_extracted_fields_can_be_masked_as_speech():
    masker = Masker().knowing({"pin": "4821"})
    extracted = {"notes": "Gave four eight two one.", "code": 4821, "people": 4}

    assert masker.mask(extracted, masker.transcript) == {
        "notes": "Gave ***.",
        "code": "***",
        "people": 4,
    }


@given(
    st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=3, max_size=16),
    st.sampled_from([" ", "-", ", ", "... ", " - "]),
)
def test_any_digits_are_hidden_in_any_mix_of_figures_and_words(digits, gap):
    secret = "".join(str(digit) for digit, _ in digits)
    said = gap.join(DIGITS[digit] if in_words else str(digit) for digit, in_words in digits)

    assert heard(secret, f"It is {said}. Thanks.") == "It is ***. Thanks."


@given(
    st.lists(st.sampled_from([*DIGITS[:9], "double", "forty", "and", "12", "\n"]) | st.text("ab é"))
)
def test_speech_without_the_secret_is_unchanged(words):
    said = " ".join(words)

    assert heard("4829", said) == said

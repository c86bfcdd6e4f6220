import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connector.model import Outcome, RunStatus
from connector.privacy.masking import MASK, Masker, is_sensitive
from connector.runs.redaction import redact


@pytest.mark.parametrize(
    "key",
    ["password", "access_token", "userPin", "PIN", "client-secret", "X-API-Key", "controlUrl"],
)
def test_a_key_with_a_sensitive_word_is_masked(key):
    assert Masker().mask({"outer": [{key: "value"}]}) == {"outer": [{key: MASK}]}


@pytest.mark.parametrize("key", ["shipping", "tokenizer", "secretary", "opinion", "key"])
def test_a_word_that_only_contains_one_is_not(key):
    assert not is_sensitive(key)


def test_a_short_secret_is_hidden_only_as_a_whole_word():
    masker = Masker().knowing({"pin": "4821"})

    assert masker.mask(["PIN 4821.", "order 948217", 4821]) == ["PIN ***.", "order 948217", MASK]


def test_a_yes_or_no_about_a_secret_is_kept():
    assert Masker().mask({"pin_correct": False}) == {"pin_correct": False}


@given(st.text("abcdef0123456789.+$\\", min_size=8), st.text(), st.text())
def test_a_known_secret_survives_nowhere(secret, before, after):
    echoed = {"note": [before + secret + after], "deep": {"again": secret}}
    masked = Masker({"code"}).knowing({"code": secret}).mask(echoed)

    assert secret not in masked["note"][0]
    assert json.dumps(masked["deep"]) == '{"again": "***"}'


def test_a_count_of_tokens_in_a_result_hides_no_equal_number():
    outcome = Outcome(RunStatus.SUCCEEDED, {"total_tokens": 150, "price": 150})

    assert redact(outcome, Masker()).outcome.data["price"] == 150


def test_any_number_of_secrets_are_hidden_as_whole_values():
    values = [f"value-{number}" for number in range(20_000)]

    assert Masker().knowing({"tokens": values}).mask(values) == [MASK] * len(values)

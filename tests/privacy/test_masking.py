"""What is hidden by its name or its value, and what is left as it was."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connector.model import Outcome, RunStatus
from connector.privacy.masking import MASK, Masker
from connector.runs.redaction import MARGIN, redact
from connector.settings import MAX_STORED_RESULT_BYTES
from tests.privacy.echoes import ENCODINGS, b64

KEY = "sk+live/9f8E7d6C5b4A=="
SENSITIVE = """password new_password password2 passwd pwd userpassword passcode client-secret token
access_token accesstoken refreshToken X-API-Key apikey private_key pin userPin PIN pin_number otp
otp_code ssn social_security_number cvv cvc2 card_number cardNumber credit_card_no Set-Cookie
controlUrl callback_url password_hash jwt card.cvv"""
DATA = """prior_authorization_status token_number pin_code pincode token_type token_expires_at
password_hint password_reset_link secret_santa otp_sent_to shipping tokenizer secretary opinion spin
key sort_key code card_type total_tokens credentials prior_authorization cookie auth"""


def shown(data, masker=None, status=RunStatus.SUCCEEDED):
    return redact(Outcome(status, data), masker or Masker()).outcome.data


@pytest.mark.parametrize("name", SENSITIVE.split())
def test_a_field_is_hidden_by_what_its_name_ends_in(name):
    assert shown({"outer": [{name: "MD"}, {name: 150}]}) == {"outer": [{name: MASK}] * 2}


@pytest.mark.parametrize("name", DATA.split())
def test_other_fields_are_data(name):
    data = [
        {name: value} for value in ("MD", 150, "chocolate chip", "PA-2027-004821", ["MD", "PhD"])
    ]

    assert shown(data) == data


@pytest.mark.parametrize(
    "field",
    [
        {"Authorization": "Bearer abc"},
        {"authorization": KEY},
        {"Cookie": "sid=abc; theme=dark"},
        {"credentials": KEY},
        {"tokens": [KEY]},
    ],
)
def test_an_ambiguous_name_is_hidden_when_it_holds_a_credential(field):
    assert list(shown(field).values()) == [MASK]


def test_a_yes_a_no_or_a_blank_about_a_secret_is_kept():
    data = {"has_pin": False, "pin": "", "token": None}

    assert shown(data) == data


def test_a_marked_name_is_hidden_however_the_model_spelled_it():
    masker = Masker({"door_code", "card"})

    assert set(masker.mask({"doorCode": 1, "card.digits": 2, "card__digits": 3}).values()) == {MASK}


def test_a_field_inside_json_text_is_hidden_and_other_json_text_is_untouched():
    sent = {"arguments": '{"pin": "4821", "day": 3}', "other": '{"day":   3}'}

    assert Masker().mask(sent) == sent | {"arguments": '{"pin":"***","day":3}'}
    assert Masker().secrets_in(sent) == ["4821"]


def test_a_short_secret_changes_no_result():
    masker = Masker(secrets=["150"]).knowing({"pin": "2027"})
    data = {"amount": 150, "text": "150", "year": 2027, "note": "150 dollars due 2027-03-09, 2027"}

    assert shown(data, masker) == data


@pytest.mark.parametrize(
    "echo", ["/a?pin={}&b=1", "a%3Fpin%3D{}", 'sent {{"pin": "{}"}}', "<pin>{}</pin>", "PIN is {}."]
)
def test_a_short_secret_is_hidden_in_a_result_where_its_name_gives_it_away(echo):
    assert shown(echo.format(4821), Masker().knowing({"pin": 4821})) == echo.format(MASK)


def test_a_short_secret_is_hidden_in_a_refusal_where_it_stands_alone():
    words = "2027 is wrong for order 920271, due 2027-03-09 or 09/03/2027. Sent%202027"
    masked = "*** is wrong for order 920271, due 2027-03-09 or 09/03/2027. Sent%20***"
    refusal = Outcome(RunStatus.FAILED, {"got": 2027, "why": words}, words, words)

    outcome = redact(refusal, Masker().knowing({"pin": "2027"})).outcome

    assert (outcome.error, outcome.detail) == (masked, masked)
    assert outcome.data == {"got": MASK, "why": masked}


def test_a_key_in_a_next_link_is_hidden_and_the_link_is_kept():
    data = {"next": f"https://a.example/r?key={ENCODINGS['URL'](KEY)}&page=2", KEY: "by key"}

    assert shown(data, Masker(secrets=[KEY])) == {
        "next": "https://a.example/r?key=***&page=2",
        MASK: "by key",
    }


secrets = st.text("abcXYZ0189+/=&<>\"'\\%?#_-. é😀", min_size=8, max_size=40).filter(
    lambda text: text.isprintable() and text == text.strip() and len(set(text)) > 3
)
surroundings = st.sampled_from(["", "Got ", "50% off &amp; more\\n: ", "é\n%41 "])


@pytest.mark.parametrize("encoding", ENCODINGS)
@given(secret=secrets, before=surroundings, after=surroundings)
def test_a_long_secret_survives_in_no_encoding(encoding, secret, before, after):
    echo = f"{before}({ENCODINGS[encoding](secret)}){after}"
    expected = [{"note": f"{before}({MASK}){after}"}]

    assert shown([{"note": echo}], Masker(secrets=[secret])) == expected
    assert shown([{"note": echo}], Masker().knowing({"token": secret})) == expected


@given(secret=secrets, user=st.text("abc", max_size=70), rest=st.text("abc", max_size=3))
def test_a_long_secret_is_hidden_inside_longer_base64(secret, user, rest):
    whole = f"{user}:{secret}{rest}"
    for echo in (b64(whole), base64.encodebytes(whole.encode()).decode()):
        left = Masker(secrets=[secret]).text(echo)

        gone = len("".join(echo.split())) - len("".join(left.replace(MASK, "").split()))
        assert gone >= len(secret.encode()) * 4 // 3 - 1


ordinary = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(-9, 9)
    | st.text()
    | st.sampled_from(
        ["150", 150, "2027", "2027-03-09", "https://crm.example.com/api/v2/people/7?a=%2F&amp;"]
    ),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(DATA.split()[:-5]), inner, max_size=4)
    ),
    max_leaves=12,
)


@given(ordinary)
def test_an_ordinary_result_is_unchanged(data):
    masker = Masker(secrets=["150", KEY, "https://crm.example.com/api/v2"]).knowing({"pin": "2027"})

    assert shown(data, masker) == data


@pytest.mark.parametrize(
    ("secret", "part"),
    [
        ("https://hooks.zapier.com/hooks/catch/123456/abcdefg/", "/hooks/catch/123456/abcdefg"),
        ("https://n8n.example.com/webhook/book-visit", "/webhook/book-visit"),
        ("https://a.example/in/9f8e7d6c5b4a/v1", "9f8e7d6c5b4a"),
        ("https://a.example/v1?page=1&api_key=open%2Bsesame", "open+sesame"),
        ("https://a.example/run?sig=opensesame", "opensesame"),
        ("postgres://app:open%40sesame@db.example/app", "open@sesame"),
        ("https://opensesame:x@a.example", "opensesame"),
        ("Bearer opensesame", "opensesame"),
        (f"Basic {b64('ann:opensesame')}", "opensesame"),
        ("ann@example.com:opensesame", "opensesame"),
        ("sid=9f8e7d6c5b4a; theme=dark", "9f8e7d6c5b4a"),
        ("4111111111111111", "4111 1111 1111 1111"),
        ("123-45-6789", "123456789"),
    ],
)
def test_each_secret_part_is_hidden_by_itself(secret, part):
    assert shown(f"Saw {part} here", Masker(secrets=[secret])) == f"Saw {MASK} here"


@pytest.mark.parametrize(
    "path",
    [
        "",
        "/",
        "/api",
        "/api/v2/",
        "/services/data/v59.0",
        "/patient-portal",
        "/clinic01",
        "/webhook",
    ],
)
def test_a_base_url_blanks_no_link(path):
    base = f"https://sandyhook.example.com{path}"
    links = [base, f"{base.rstrip('/')}/invoices/7"]

    assert shown(links, Masker(secrets=[base])) == links


def test_any_path_of_a_secret_url_is_hidden_in_a_404():
    masker = Masker(secrets=["https://acme.example.com/in/open-sesame"])

    assert masker.refusal("Cannot POST /in/open-sesame") == "Cannot POST ***"
    assert masker.refusal('"open-sesame" is not registered') == '"***" is not registered'


def test_a_long_number_is_hidden_as_a_number():
    masker = Masker().knowing({"card_number": "4111111111111111"})

    assert shown({"paid_with": 4111111111111111}, masker) == {"paid_with": MASK}


def test_a_token_that_a_result_brings_is_hidden_in_the_rest_of_it():
    data = {
        "token": {"value": KEY, "ends": "2027-03-09"},
        "link": f"/a?t={KEY}",
        "due": "2027-03-09",
    }

    assert shown(data) == {"token": MASK, "link": "/a?t=***", "due": "2027-03-09"}


def test_a_password_that_is_a_word_renames_no_field():
    assert shown({"customer": 7}, Masker().knowing({"password": "customer"})) == {"customer": 7}


@pytest.mark.parametrize("beside", ["\n", "\r\n\n", "%20", "\\n", "&amp;"])
def test_what_touches_a_secret_is_kept(beside):
    for echo in (KEY, ENCODINGS["URL"](KEY)):
        assert Masker(secrets=[KEY]).text(f"a{beside}{echo}{beside}z") == f"a{beside}***{beside}z"


def test_secrets_that_overlap_are_hidden_whole():
    assert Masker(secrets=["abcdefgh12", "gh12345678"]).text("<abcdefgh12345678>") == "<***>"


@pytest.mark.parametrize("limit", [MAX_STORED_RESULT_BYTES, MAX_STORED_RESULT_BYTES + MARGIN])
def test_cutting_a_large_result_leaves_no_half_of_a_secret(limit):
    stored = json.dumps(shown("." * (limit - 25) + KEY + "." * 99, Masker(secrets=[KEY])))

    assert KEY[:4] not in stored
    assert len(stored) <= MAX_STORED_RESULT_BYTES


def test_any_number_of_secrets_are_hidden_as_whole_values():
    values = [f"value-{number:05}" for number in range(20_000)]

    assert Masker().knowing({"secrets": values}).mask(values) == [MASK] * len(values)

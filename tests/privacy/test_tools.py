"""What a tool's definition, and the settings around it, add to masking or take from it."""

import json
import logging

import pytest

from connector.logs import LibraryHandler
from connector.model import Outcome, RunStatus
from connector.privacy.masking import MASK
from connector.runs.redaction import redact
from connector.settings import Account, Settings
from connector.tools.definition.building import build_tool
from connector.tools.maskers import Maskers, own_secrets, process_masker
from connector.tools.tool import Origin
from connector.tools.typed_secrets import without_secrets

URL = "https://api.example.com/people"
KEY = "9f8e7d6c5b4a3Z"


def tool(name="tool", origin=Origin.FILE, **keys):
    keys = keys if {"http", "zap"} & set(keys) else {"http": URL, **keys}
    settings = Settings(tool_secrets={"KEY": "unused"})
    return build_tool(name, {"description": "A tool.", **keys}, origin=origin, settings=settings)


def shown(data, called, *others, secrets=None):
    masker = Maskers([called, *others], secrets or {}).for_tool(called)
    return redact(Outcome(RunStatus.SUCCEEDED, data), masker).outcome.data


def test_a_tool_marks_more_fields_or_fewer_for_itself_alone():
    marking = tool(sensitive={"diagnosis": True, "queue_token": False})
    data = {"diagnosis": "flu", "queue_token": "A17"}

    assert shown(data, marking) == {"diagnosis": MASK, "queue_token": "A17"}
    assert shown(data, tool("other"), marking) == {"diagnosis": "flu", "queue_token": MASK}


def test_a_parameter_can_say_that_it_is_not_sensitive():
    place = {"type": "object", "properties": {"map_pin": {"sensitive": False}}}
    called = tool(parameters={"pin": {"sensitive": False}, "place": place, "otp": {}})
    arguments = {"pin": "560001", "place": {"map_pin": "north"}, "otp": "4821"}

    assert Maskers([called], {}).for_tool(called).mask(arguments) == arguments | {"otp": MASK}


@pytest.mark.parametrize(
    "keys",
    [
        {"remember": {"session": "data.access_token"}},
        {"remember": {"session": "token.value"}},
        {"remember": {"session": "sid"}, "sensitive": {"sid": True}},
        {"remember": {"session": "sid"}, "sensitive": {"session": True}},
    ],
)
def test_a_remembered_secret_is_sensitive_under_its_new_name_but_not_in_others_results(keys):
    log_in, other = tool(**keys), tool("other")

    assert Maskers([log_in, other], {}).for_tool(other).mask({"session": "x"}) == {"session": MASK}
    assert shown({"session": "morning"}, other, log_in) == {"session": "morning"}


@pytest.mark.parametrize(
    ("keys", "typed"),
    [
        ({"http": {"url": URL, "headers": {"X-Api-Key": "opensesame"}}}, "opensesame"),
        ({"http": {"url": URL, "headers": {"Authorization": "Bearer opensesame"}}}, "opensesame"),
        ({"http": {"url": URL, "headers": {"X-Own": KEY}}}, KEY),
        ({"http": {"url": URL, "headers": {"Cookie": f"sid={KEY}; from={{caller}}"}}}, KEY),
        ({"http": f"{URL}?page=1&key=open%2Bsesame"}, "open+sesame"),
        ({"http": {"url": URL, "query": {"appid": "opensesame"}}}, "opensesame"),
        ({"http": "https://ann:opensesame@api.example.com/"}, "opensesame"),
        ({"http": f"https://hook.eu1.make.com/{KEY}"}, KEY),
        ({"http": f"https://api.example.com/bot{KEY * 3}/send"}, f"bot{KEY * 3}"),
        ({"http": {"url": URL, "body": [{"login": {"password": "opensesame"}}]}}, "opensesame"),
        ({"http": {"url": URL, "body": {"key": KEY}}}, KEY),
        *[
            ({"http": {"url": URL, "headers": {"Content-Type": kind}, "body": body}}, "opensesame")
            for kind, body in [
                ("application/x-www-form-urlencoded", "user=ann&password=opensesame"),
                ("text/xml", "<a><w:Password Type='text'>opensesame</w:Password></a>"),
            ]
        ],
        ({"zap": "https://hooks.zapier.com/hooks/catch/1/abcdefg/"}, "/hooks/catch/1/abcdefg"),
        ({"zap": "https://flows.example.com/in/book-visit"}, "/in/book-visit"),
        ({"parameters": {"code": {"sensitive": True, "default": "opensesame"}}}, "opensesame"),
    ],
)
def test_a_typed_key_is_hidden_in_echoes_and_in_the_console(keys, typed):
    called = tool(**keys)

    assert shown(f"Saw {typed} here", called) == f"Saw {MASK} here"
    assert shown(f"Saw {typed} here", tool("other"), called) == f"Saw {MASK} here"
    on_screen = json.dumps(without_secrets(called.source))
    assert typed[-6:] not in on_screen and MASK in on_screen


def test_other_typed_values_change_no_answer():
    headers = {"Version": "2021-07-28", "X-Clinic": "Riverside", "X-Location-Id": KEY}
    body = {"code": "SUMMER2027", "key": "opening_hours", "calendar": "cal_9f8e7d6c5b4a"}
    called = tool(http={"url": f"{URL}/app9f8e7d6c5b4a", "headers": headers, "body": body})
    data = [*headers.values(), *body.values(), f"{URL}/app9f8e7d6c5b4a/7"]

    assert shown(data, called) == data


def test_the_console_shows_a_definition_without_typed_keys_as_it_is():
    headers = {"Authorization": "Bearer {secrets.KEY}", "Accept": "text/csv"}
    source = tool(http={"url": f"{URL}?key={{secrets.KEY}}&q=a%20b", "headers": headers}).source

    assert without_secrets(source) == source


def test_a_tool_made_with_the_api_key_cannot_blank_other_tools_answers():
    made = tool("made", Origin.API, http={"url": URL, "headers": {"X-Api-Key": "confirmed"}})

    assert shown("confirmed", tool(), made) == "confirmed"
    assert shown("confirmed", made) == MASK


def test_a_secret_that_is_a_host_blanks_no_link_but_a_password_like_one_is_hidden():
    secrets = {"CRM": "acme.example.com", "SUBDOMAIN": "acmedental", "DB_PASSWORD": "open.sesame"}
    links = ["https://acme.example.com/a", "https://acmedental.example.com/a"]

    assert shown([*links, "open.sesame"], tool(), secrets=secrets) == [*links, MASK]


SETTINGS = Settings(
    tool_tokens=("tool-token-one",),
    api_keys=("api-key-one",),
    secret_key="signing-key",
    admin_password="appointment",
    redis_url="redis://:redis-password@localhost:6379/0",
    accounts={"vapi": Account("vapi-api-key", None, ("vapi-webhook-secret",))},
)


def test_the_hosts_own_keys_are_hidden_but_a_guessable_password_is_not_given_away():
    masker = Maskers((), {}, own_secrets(SETTINGS)).for_tool(tool())
    keys = "tool-token-one api-key-one signing-key redis-password vapi-api-key vapi-webhook-secret"

    assert masker.text(f"{keys} appointment") == "*** " * 6 + "appointment"


def test_a_librarys_log_is_masked(capsys):
    record = logging.makeLogRecord({"msg": "GET /?k=%s failed", "args": ("vapi-api-key",)})

    LibraryHandler(process_masker(SETTINGS).text).emit(record)

    assert json.loads(capsys.readouterr().err)["message"] == "GET /?k=*** failed"

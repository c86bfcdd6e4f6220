"""A probable slip is reported with its place, and stops nothing."""

import pytest

from connector.tools.definition.errors import DefinitionError

URL = "https://shop.example.com"
HOOK = "https://hooks.zapier.com/hooks/catch/1/a/"
NAME = {"parameters": {"first_name": {}}}
ORDER = {"parameters": {"order_id": {}}}
SERVICE = {"parameters": {"service": {"choices": ["standard", "deep"]}}}


def when(condition):
    return {**SERVICE, "post_call_prompt": [{"text": "Hi.", "condition": condition}]}


@pytest.mark.parametrize(
    ("keys", "path", "words"),
    [
        ({**NAME, "post_call_prompt": "Hi {frist_name}"}, "post_call_prompt", "'first_name'"),
        ({**NAME, "reply": "{first_name} {firstName}"}, "reply", "'first_name'"),
        ({"reply": "{caler}"}, "reply", "'caller'"),
        (
            {**ORDER, "http": URL + "/{order-id}"},
            "http.url",
            "subtraction. Did you mean 'order_id'",
        ),
        ({**ORDER, "zap": URL + "/{orderid}"}, "zap.url", "'order_id'"),
        (when("service == deep"), "post_call_prompt.0.condition", "write 'deep'"),
        (when("service in ['standard', deep]"), "post_call_prompt.0.condition", "write 'deep'"),
        (when("language != es"), "post_call_prompt.0.condition", "write 'es'"),
        (when("service == 'Deep'"), "post_call_prompt.0.condition", "Did you mean 'deep'"),
        (when("reslt.late"), "post_call_prompt.0.condition", "'result'"),
        (
            {"progress_messages": {"before": "{result.eta}"}},
            "progress_messages.before.0.text",
            "never said",
        ),
        (
            {**ORDER, "kind": "lookup", "http": {"url": URL, "query": {"key": "{secrets.SHOP}"}}},
            "parameters.order_id",
            "sent nowhere",
        ),
        (
            {**ORDER, "http": {"url": URL, "body": {"a": 1}, "errors": {404: "No {order_id}."}}},
            "parameters.order_id",
            "sent nowhere",
        ),
        ({**ORDER, "http": {"url": URL, "pick": "[?id=='{order_id}']"}}, "http.pick", "not filled"),
        ({"remember": {"a": "[?id=='{caller}']"}}, "remember.a", "not filled"),
        ({"http": HOOK}, "http.url", "under `zap`"),
        ({"http": "{secrets.HOOK}", "secrets": {"HOOK": HOOK}}, "http.url", "under `zap`"),
    ],
)
def test_a_slip_names_its_key_and_mend(build, keys, path, words):
    [warning] = build(**keys).warnings
    assert ".".join(map(str, warning.path)) == path
    assert words in warning.message


@pytest.mark.parametrize(
    "keys",
    [
        when("service == 'deep' and service != usual_service and 'a' in topic"),
        {**when("service == 'deep'"), "http": {"url": URL, "body": {"a": 1}}},
        {"parameters": {"address": {}, "line1": {}}, "reply": "{new_address} {line2}"},
        {"parameters": {"a": "integer", "b": "integer"}, "reply": "{a-b} {a - discount}"},
        {**ORDER, "http": {"url": URL, "query": {"key": "1"}, "pick": "{id: id}"}},
        {"http": HOOK, "wait_for_response": False},
    ],
)
def test_what_is_sound_gets_no_warning(build, keys):
    assert build(**keys).warnings == ()


def file_with(line):
    return {"a.yaml": f"tools:\r\n  a:\r\n    description: Hi.\r\n    {line}\r\n"}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("reply: “We are open.”", "Curly quotes"),
        ("reply: ‘We’re open.’", "Curly quotes"),
        ('reply: “We are open."', "Curly quotes"),
        ("reply: {“open”: true}", "Curly quotes"),
        ("reply: {a: {b:\xa0c, d: e}}", "no-break space"),
        ("reply: Café 😀, Suite #4", "cut at ` #`"),
    ],
)
def test_text_that_yaml_would_change_is_a_mistake_with_its_line(load, line, words):
    with pytest.raises(DefinitionError, match=f"a.yaml:4: .*{words}"):
        load(file_with(line))


@pytest.mark.parametrize(
    ("line", "lines"),
    [
        ("reply: Press # to go on", [4]),
        ("reply: '{caler}'", [4]),
        ("reply: a\r\n    parameters:\r\n      query:\r\n        type: string # free", []),
        ("reply: Open  # all day", []),
        ("reply: We are open. # all day", []),
        ("reply: 'Suite #4' #5", []),
        ("reply: “Open” means nine to five, they’d say", []),
    ],
)
def test_a_files_warning_has_its_line(load, line, lines):
    assert [warning.line for warning in load(file_with(line))["a"].warnings] == lines

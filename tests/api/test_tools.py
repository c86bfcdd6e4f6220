import json

import psutil
import pytest

from tests.support.deployment import new_call_id
from tests.support.hooks import listed, ok, refusal, save_tool, start_run, unique
from tests.support.waiting import until

REPLY = {"description": "For a test.", "kind": "lookup", "reply": "Hello"}


def test_a_saved_tool_reaches_both_web_processes_and_the_worker(host):
    def said(tool):
        return host.call(tool, {}, new_call_id()).json().get("result")

    def on_each_web_process(condition):
        processes = until(lambda: len(found := psutil.Process(web).children()) == 2 and found)
        for other in processes:
            other.suspend()
            try:
                until(condition)
            finally:
                other.resume()

    web, tool = host.web.child.pid, unique("tool")
    for words in ("First", "Second"):
        ok(host.api("PUT", f"/tools/{tool}", REPLY | {"reply": words}))
        on_each_web_process(lambda words=words: said(tool) == words)
        until(lambda words=words: host.finished(start_run(host, tool)).outcome.data == words)
    ok(host.api("DELETE", f"/tools/{tool}"), 204)
    on_each_web_process(lambda: host.call(tool).status_code == 404)
    refusal(host.api("DELETE", f"/tools/{tool}"), 404)


def test_a_tool_is_described_and_its_definition_can_be_saved_again(host):
    parameters = {
        "size": {"type": "int", "choices": ["1", 2], "default": "2", "description": "How big."},
        "guests": {"type": "list", "items": {"type": "object", "properties": {"tel": "phone"}}},
    }
    name = save_tool(host, zap={}, parameters=parameters)
    tool = ok(host.api("GET", f"/tools/{name}"))
    assert (tool["editable"], tool["answered_by_app"], tool["origin"]) == (True, True, "api")
    size, guests = tool["parameters"]
    assert (size["type"], size["choices"], size["default"]) == ("integer", [1, 2], 2)
    assert (size["required"], guests["required"]) == (False, True)
    assert guests["items"]["properties"][0]["type"] == "phone"
    assert ok(host.api("PUT", f"/tools/{name}", tool["definition"])) == tool
    zaps = listed(host, "/tools", style="zap", limit=200)
    assert tool in zaps
    assert {each["style"] for each in zaps} == {"zap"}


def test_a_form_defines_a_tool(host):
    form = {
        "description": "For a test.",
        "zap": "{}",
        "parameters__day": "date",
        "parameters[note][required]": "false",
        "wait_for_response": "false",
        "deadline": "",
    }
    tool = ok(host.api("PUT", f"/tools/{unique('tool')}", data=form))
    assert [(each["name"], each["required"]) for each in tool["parameters"]] == [
        ("day", True),
        ("note", False),
    ]
    assert tool["background"]


def test_mistakes_come_by_field_and_the_old_tool_stays(host):
    name = save_tool(host)
    wrong = REPLY | {"reaction": "shouts", "parameters": {"day": {"type": "dat"}}}
    error = refusal(host.api("PUT", f"/tools/{name}", wrong), 422)
    assert error["fields"].keys() == {"reaction", "parameters.day.type"}
    assert ok(host.api("GET", f"/tools/{name}"))["definition"]["reply"] == "{word}"
    assert "name" in refusal(host.api("PUT", "/tools/two words", REPLY), 422)["fields"]


@pytest.mark.parametrize(
    "reading",
    [
        {"reply": "{secrets.SHOP}"},
        {"http": {"url": "http://127.0.0.1:9/", "headers": {"X-Key": "{secrets.SHOP}"}}},
        {"zap": {"url": "{secrets.SHOP}"}},
        {"zap": {}, "parameters": {"key": {"default": "{secrets['SHOP']}"}}},
        {"zap": {}, "post_call_prompt": [{"text": "Hi", "condition": "secrets.SHOP > 'm'"}]},
    ],
)
def test_the_api_key_cannot_define_a_tool_that_reads_a_secret(host, reading):
    reply = host.api("PUT", "/tools/nosy", {"description": "For a test.", **reading})
    assert "cannot read secrets" in refusal(reply, 422)["message"]


def test_the_api_key_can_neither_read_nor_replace_the_tools_of_files_and_the_console(host):
    for name, secret in (("from_the_console", "SHOP"), ("lacks_its_secret", "UNSET")):
        http = {"url": "http://127.0.0.1:9/hidden-path", "headers": {"K": f"{{secrets.{secret}}}"}}
        host.save_unchecked(name, {"description": "For a test.", "http": http})
    for name in ("from_a_file", "from_the_console", "lacks_its_secret"):
        assert refusal(host.api("PUT", f"/tools/{name}", REPLY), 409)["code"] == "read_only"
        assert refusal(host.api("DELETE", f"/tools/{name}"), 409)["code"] == "read_only"
    for name in ("from_a_file", "from_the_console"):
        shown = [ok(host.api("GET", f"/tools/{name}{more}")) for more in ("", "/sample")]
        assert (shown[0]["editable"], shown[0]["definition"]) == (False, None)
        for hidden in ("hidden-path", "hidden-header", "the-shop-secret", "default-code"):
            assert hidden not in json.dumps(shown)

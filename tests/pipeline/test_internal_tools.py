"""An internal tool is hidden from agents, and runs for the builder."""

import pytest
import requests

from tests.console.visitors import Visitor, saved_definition
from tests.support.deployment import TOOL_TOKEN, Deployment

TOOLS = """
tools:
  hours: {description: Say the hours., kind: lookup, reply: Nine to five.}
  pager: {description: Page., internal: true, region: GB, reply: "{national('020 7946 0123')}"}
"""
NAMED_IN_PATH = ["", "/stream", "/flowbot", "/livehub", "/elevenlabs", "/ultravox", "/retell"]


@pytest.fixture(scope="module")
def site():
    with Deployment({"tools.yaml": TOOLS}) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def owner(site):
    visitor = Visitor(site)
    visitor.sign_in()
    return visitor


def ask(site, way, name):
    if way == "vapi":
        calls = [{"id": "1", "type": "function", "function": {"name": name, "arguments": {}}}]
        body = {"message": {"type": "tool-calls", "toolCallList": calls}}
        return site.call(name, body, path="/vapi/tools")
    if way == "cmnd":
        return site.call(name, {"toolName": name, "props": {}}, path="/cmnd/run-cmnd-tool")
    return site.call(name, {}, path=f"{way}/tools/{name}")


@pytest.mark.parametrize("way", [*NAMED_IN_PATH, "vapi", "cmnd"])
def test_to_an_agent_it_is_an_unknown_tool(site, way):
    assert "Nine to five" in ask(site, way, "hours").text
    internal, unknown = ask(site, way, "pager"), ask(site, way, "absent")
    assert "no tool named" in internal.text
    assert internal.status_code == unknown.status_code
    assert internal.text == unknown.text.replace("absent", "pager")


def test_it_is_not_exported(site, owner):
    listed = requests.get(f"{site.url}/cmnd/cmnd-tools", headers={"X-API-Key": TOOL_TOKEN}).text
    for export in (listed, site.cli("export", "vapi").stdout):
        assert "hours" in export
        assert "pager" not in export
        assert "check_status" not in export
    assert "kept from agents" in owner.read("/tools/pager/connect")


def test_the_api_and_try_run_it(site, owner):
    run = site.api("POST", "/runs", {"tool": "pager"}).json()
    assert site.finished(run["id"]).outcome.data == "2079460123"
    assert "2079460123" in owner.post("/tools/pager/try", {"mode": "real"}).text


def test_the_form_has_a_switch(site, owner):
    assert 'name="internal"' in owner.read("/new-tool")
    form = {"name": "note", "description": "Note.", "style": "reply", "reply": "Noted."}
    owner.follow(owner.post("/new-tool", form | {"internal": "on"}))
    assert saved_definition(site, "note")["internal"] is True

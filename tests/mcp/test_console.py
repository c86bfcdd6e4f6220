"""Listing an MCP server's tools, in the console and on the command line, and making a tool."""

import json

import pytest
from playwright.sync_api import expect

from connector.connections.connection import CONNECTION
from connector.tools.tool import Origin
from connector.workspaces.definitions import Key
from tests.console.visitors import Visitor, chromium, saved_definition, signed_in_page
from tests.mcp.sdk_server import TOKEN, SdkServer
from tests.support.deployment import Deployment, new_call_id
from tests.support.upstream import Upstream


@pytest.fixture(scope="module")
def server():
    with SdkServer(old=True) as running:
        yield running


@pytest.fixture(scope="module")
def deployment(server):
    with Deployment() as running, Upstream() as website:
        website.on("/", "<html>Welcome</html>")
        for name, url in (("desk", server.url), ("website", website.url)):
            source = {"url": url, "auth": {"type": "bearer", "token": TOKEN}}
            running.host.library.save(Key(CONNECTION, name), source, Origin.CONSOLE, "a test")
        yield running


def test_a_tool_is_made_from_the_servers_list_and_works(deployment, server):
    with chromium() as browser, signed_in_page(browser, deployment) as page:
        page.goto("/console/connections/desk/mcp")
        page.locator("summary").get_by_text("book", exact=True).click()
        page.get_by_label("phone").check()
        page.get_by_role("button", name="Make a tool from book", exact=True).click()
        assert page.get_by_label("Its tool").first.input_value() == "book"
        page.get_by_role("button", name="Save tool").last.click()
        page.wait_for_url("**/tools/book")
    saved = saved_definition(deployment, "book")
    arguments = {"slot": "{slot}", "phone": "{phone}"}
    assert saved["mcp"] == {"connection": "desk", "tool": "book", "arguments": arguments}
    assert saved["parameters"]["phone"]["required"] is False
    deployment.finished(deployment.call("book", {"slot": "noon"}, new_call_id()))
    assert server.done == ["noon"]


def test_a_tool_that_only_reads_is_drafted_as_a_lookup_with_its_fields_described(deployment):
    owner = Visitor(deployment)
    owner.sign_in()
    page = owner.read("/connections/desk/mcp/new-tool", tool="find_order")
    assert 'value="lookup" checked' in page and "The order&#39;s number." in page
    assert "{detailed}" not in page and TOKEN not in page
    gone = owner.get("/connections/desk/mcp/new-tool", tool="gone")
    assert "no longer lists that tool" in owner.follow(gone)
    assert "did not answer as an MCP server does" in owner.read("/connections/website/mcp")


def test_the_command_lists_tools_and_fields(deployment):
    shown = deployment.cli("connections", "tools", "desk").stdout
    assert "find_order (lookup)" in shown and "string, required. The order's number." in shown
    listed = json.loads(deployment.cli("connections", "tools", "desk", "--json").stdout)
    assert [field["name"] for field in listed[1]["fields"]] == ["slot", "phone"]
    failed = deployment.cli("connections", "tools", "website")
    assert (failed.returncode, "MCP server" in failed.stderr) == (1, True)


def test_a_step_is_built_and_tested_in_the_editor(deployment, server):
    with chromium() as browser, signed_in_page(browser, deployment) as page:

        def field(label):
            return page.get_by_label(label, exact=True).locator("visible=true")

        page.goto("/console/new-tool")
        field("Name").fill("reserve")
        field("Description").fill("Reserve a slot.")
        field("Parameter name").fill("slot")
        page.get_by_role("radio", name="Several steps").check()
        page.get_by_role("button", name="Add an MCP tool").click()
        field("MCP server").select_option("desk")
        page.get_by_role("combobox", name="Its tool").select_option("book")
        field("Test slot").fill("dawn")
        page.get_by_role("button", name="Send a real test").click()
        expect(page.locator(".step")).to_contain_text("Succeeded", timeout=20_000)
        page.get_by_role("button", name="Save tool").last.click()
        page.wait_for_url("**/tools/reserve")
    deployment.finished(deployment.call("reserve", {"slot": "dusk"}, new_call_id()))
    assert server.done[-2:] == ["dawn", "dusk"]

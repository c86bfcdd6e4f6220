"""Sync through the command, the console and the API."""

import json

import pytest

from tests.console.visitors import chromium, signed_in_page
from tests.support.hooks import ok
from tests.support.vendors import AGENT_ID
from tests.sync.agency import HOURS, ORDER


@pytest.mark.parametrize("name", ["vapi"])
def test_the_command_shows_the_differences_and_writes_only_when_told(deployment, agency):
    def run(*arguments):
        done = deployment.cli("sync", "vapi", *arguments, "-w", agency.name)
        assert agency.tool_token not in done.stdout + done.stderr
        return done

    refused = run("ordr", "--yes")
    assert refused.returncode == 1 and "no tool named 'ordr'" in refused.stderr
    shown = run("--do-not-call", "--dry-run").stdout
    assert "+ function.description: Look up an order." in shown and "do_not_call: New" in shown
    assert agency.writes() == []
    assert "Created order as" in run("order", "--yes").stdout
    assert len(agency.writes()) == 1

    agency.address = "https://elsewhere.example.com"
    agency.sync("order")
    agency.writes()
    assert "add --moved" in run("order", "--yes").stderr and agency.writes() == []
    assert "Updated order" in run("order", "--yes", "--moved").stdout


@pytest.mark.parametrize("name", ["vapi"])
def test_export_takes_tool_names(deployment, agency):
    agency.save("secret", HOURS | {"internal": True})
    done = deployment.cli("export", "vapi", "order", "do_not_call", "-w", agency.name)
    names = [each["function"]["name"] for each in json.loads(done.stdout)]
    assert names == ["order", "do_not_call"]
    assert "is internal" in deployment.cli("export", "vapi", "secret", "-w", agency.name).stderr


@pytest.mark.parametrize("name", ["retell"])
def test_a_person_syncs_an_agent_and_sees_it_go_out_of_date(deployment, agency):
    with chromium() as browser, signed_in_page(browser, deployment) as page:
        page.goto(f"/console/w/{agency.name}/tools/order/connect?platform=retell")
        page.get_by_role("link", name="sync it to Retell").wait_for()
        page.goto(f"/console/w/{agency.name}/sync")
        page.get_by_role("link", name="Choose an agent").click()
        page.get_by_role("link", name="Front desk").click()
        page.get_by_role("checkbox", name="hours").uncheck()
        page.get_by_role("button", name="Compare these").click()
        page.get_by_role("button", name="Sync 1 tool").dblclick()
        page.get_by_text("There is nothing to send.").wait_for()
        assert [each["name"] for each in agency.stored()] == ["order"]

        agency.save("order", ORDER | {"parameters": {"number": "string"}})
        [listed] = ok(agency.api("GET", "/synced-tools"))["tools"]
        assert (listed["agent_id"], listed["tool"]) == (AGENT_ID, "order") and listed["reasons"]
        page.goto(f"/console/w/{agency.name}/sync")
        page.get_by_text("The agent still sends order_id.").wait_for()
        page.get_by_role("link", name="Show the differences").click()
        page.get_by_text("+ parameters.properties.number").first.wait_for()
        assert agency.tool_token not in page.content()
        page.get_by_role("button", name="Sync 1 tool").click()
        page.get_by_text("Updated order.").wait_for()
        assert agency.out_of_date() == {}

        page.goto(f"/console/w/{agency.name}/sync")
        page.get_by_text("Forget this agent…").click()
        page.get_by_role("button", name="Forget this agent", exact=True).click()
        page.get_by_text("Nothing has been synced yet.").wait_for()

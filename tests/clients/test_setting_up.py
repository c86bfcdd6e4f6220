"""Adding a client, and its settings, secrets and keys."""

import json

import pytest
import requests

from connector.tools.tool import Origin
from connector.workspaces.definitions import TOOL, Key
from tests.clients.agency import Client, command
from tests.console.visitors import signed_in_as
from tests.support.hooks import ok
from tests.support.replies import status
from tests.support.waiting import until
from tests.zapier.runtime import Zapier


def test_a_copy_starts_with_the_tools_and_its_own_credentials(site, client):
    client.tool("book")
    options = ("--timezone", "asia/kolkata", "--allow-host", "127.0.0.1", "--copy", client.name)
    added = json.loads(command(site, "workspaces", "add", "acme", "--json", *options))
    assert list(added) == ["name", "url", "tool_token", "api_key"]
    headers = {"X-API-Key": added["tool_token"]}
    assert status(requests.post(f"{added['url']}/tools/book", headers=headers)) == "succeeded"
    assert "book" in command(site, "runs", "list", "-w", "acme")
    assert "Asia/Kolkata" in command(site, "usage", "-w", "acme", "--json")


@pytest.mark.parametrize(
    "wrong",
    [{"timezone": "Mars"}, {"region": "UK"}, {"history_days": "0"}, {"allow_hosts": "http://a/b"}],
)
def test_a_wrong_setting_is_refused(client, operator, wrong):
    assert operator.post(f"{client.console}/settings", wrong).status_code == 422


def test_only_an_operator_allows_private_hosts(site, operator):
    client = Client(site, allow_hosts=())
    editor = signed_in_as(site.deployment, **{client.name: "editor"})
    page, hosts = f"{client.console}/settings", {"allow_hosts": "127.0.0.1"}
    client.tool("book")
    assert editor.post(page, hosts).status_code == 403
    assert status(client.call("book")) == "failed"
    assert operator.post(page, hosts).status_code == 303
    assert editor.post(page, {"timezone": "Europe/London", "region": "gb"}).status_code == 303
    until(lambda: status(client.call("book")) == "succeeded")


def test_a_secret_goes_live_is_never_shown_and_warns_before_it_is_removed(site, client, operator):
    page, path = f"{client.console}/secrets", f"/{client.name}/crm"
    assert operator.post(page, {"name": "CRM", "value": "first-value"}).status_code == 303
    http = {"url": site.upstream.url + path, "headers": {"X-Key": "{secrets.CRM}"}}
    client.process.host(client.name).library.save(
        Key(TOOL, "look"), {"description": "A.", "http": http}, Origin.CONSOLE, "a test"
    )
    command(site, "secrets", "set", "CRM", "-w", client.name, typed="second-value\r\n")

    def sent():
        return client.call("look").ok and site.upstream.received(path)[-1].headers["X-Key"]

    until(lambda: sent() == "second-value")
    assert "-value" not in operator.read(page) + site.deployment.log.read_text()
    assert "would stop working: look" in operator.post(f"{page}/remove", {"name": "CRM"}).text
    assert "--force" in command(site, "secrets", "remove", "CRM", "-w", client.name, status=1)
    removed = operator.post(f"{page}/remove", {"name": "CRM", "warned": "on"})
    assert "CRM is not set" in operator.follow(removed)
    assert "CRM is not set. It is needed by look." in command(
        site, "secrets", "list", "-w", client.name
    )
    assert "secrets set CRM" in operator.read(f"{client.console}/tools")


def test_a_secret_is_not_set_beside_the_one_that_was_meant(client, operator):
    page = f"{client.console}/secrets"
    assert operator.post(page, {"name": "CRM", "value": "old-value"}).status_code == 303
    refused = operator.post(page, {"name": "crm", "value": "new-value"})
    assert (refused.status_code, "a secret CRM" in refused.text) == (422, True)


@pytest.mark.parametrize(
    ("name", "value", "code"),
    [("a b", "x", 422), ("A", " ", 422), ("A", "x" * 16_385, 422), ("GIVEN", "x", 409)],
    ids=["name", "empty", "large", "environment"],
)
def test_a_secret_that_cannot_be_used_is_refused(operator, name, value, code):
    assert operator.post("/secrets", {"name": name, "value": value}).status_code == code


def test_an_old_token_works_until_it_is_ended(site, client, operator):
    client.tool("book")
    new = command(site, "keys", "rotate", "tool-token", "-w", client.name).strip()
    until(lambda: client.call("book", token=new).ok)
    assert client.call("book").ok
    operator.follow(operator.post(f"{client.console}/keys/end-old?kind=tool-token"))
    assert client.call("book", token=new).ok
    refused = client.call("book")
    assert refused.status_code == 401
    assert "under Keys" in refused.text
    assert "CONNECTOR_" not in refused.text


def test_platform_keys_are_asked_for_in_the_console_and_work_once_set(site, operator):
    client, vapi = Client(site, accounts={}), site.vendors["vapi"]
    assert "the Vapi API key (under Keys" in client.dial().text
    typed = {"platform": "vapi", "api-key": f" {vapi.api_key}\n", "webhook-secret": vapi.secret}
    page = operator.follow(operator.post(f"{client.console}/keys/platform", typed))
    assert f"{client.url}/vapi/events" in page
    assert vapi.api_key not in page
    assert client.dial().ok
    client.report("vapi")
    assert operator.post("/keys/platform", typed).status_code == 409


def test_zapier_works_at_a_workspaces_address(site, client):
    ok(client.api("PUT", "/tools/ticket", {"description": "A.", "deadline": 0.2, "zap": {}}))
    with Zapier(client.url) as zapier:
        zapier.auth["api_key"] = client.key
        pasted = (client.url, f"{site.deployment.url}/console{client.console}/keys")
        for address in pasted:
            auth = zapier.auth | {"host": address}
            label = zapier.execute("authentication.test", authData=auth)["results"]
            assert label == {"host": f"{client.name} at 127.0.0.1:{site.deployment.port}"}
        with zapier.switch_on("tool_called", tool="ticket") as zap:
            step = zapier.act("run_tool", tool="ticket", unique_key="one")
            assert step.paused
            called = zap.next()
            zapier.act("answer_tool_call", run_id=called["run_id"], result="Opened.")
            assert step.finish()["status"] == "succeeded"

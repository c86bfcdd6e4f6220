"""Files, secrets and mistakes, each in its own workspace."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec import structs

from connector.database.tables import definitions
from connector.tools.tool import Origin
from connector.workspaces.definitions import TOOL, Key, Outdated, Saved
from tests.console.visitors import saved_definition
from tests.support.hooks import unique
from tests.support.replies import status
from tests.support.waiting import until

HELLO = {"description": "Greet.", "kind": "lookup", "reply": "Hello."}


def set_secret(deployment, workspace, value):
    deployment.process.hosts.registry.update(
        workspace, lambda old: structs.replace(old, secrets={"VAULT": value})
    )


def test_two_workspaces_have_a_python_tool_of_one_name_each_in_its_zone(call):
    start = {"start": "2099-03-09T10:00"}
    assert "default +0000" in call("default", "when", start).text
    assert "acme +0900" in until(lambda: (reply := call("acme", "when", start)).ok and reply.text)


def test_a_stored_secret_reaches_a_file_tool_and_every_command(deployment, call, other_system):
    assert call("acme", "vault").status_code == 404
    checked = deployment.cli("check")
    assert checked.returncode == 1
    assert "shared.yaml:4: tool 'vault', http.url: This secret is not set" in checked.stderr
    assert "secrets set VAULT -w acme" in checked.stderr
    assert "There is no workspace 'zeta' yet" in checked.stderr
    assert "'zeta'" in deployment.logged("workspace.unknown")[-1]["error"]

    def sent(workspace, tool, value):
        call(workspace, tool)
        return any(value in str(request) for request in other_system.received("/vault"))

    for workspace, tool in (("acme", "vault"), ("default", "own_vault")):
        for value in (f"first-of-{workspace}", f"second-of-{workspace}"):
            set_secret(deployment, workspace, value)
            until(lambda: sent(workspace, tool, value))  # noqa: B023
        until(lambda: workspace in call(workspace, "whose").text)  # noqa: B023
    assert call("default", "vault").status_code == 404
    assert "acme/vault" in deployment.cli("check", "-w", "acme").stdout
    assert "/w/acme/" in deployment.cli("export", "vapi", "-w", "acme").stdout
    assert deployment.cli("try", "own_vault").returncode == 0


def test_a_saved_tool_reaches_a_private_host_only_where_allowed(new_host, call, other_system):
    source = {"description": "Read.", "kind": "lookup", "http": f"{other_system.url}/private"}
    for allowed, expected in (((), "failed"), (("127.0.0.1",), "succeeded")):
        host = new_host(allow_hosts=allowed)
        host.catalog.save("read", source, Origin.CONSOLE, "Ana")
        assert status(call(host.workspace, "read")) == expected
        assert len(other_system.received("/private")) == len(allowed)


def test_a_broken_definition_costs_only_itself(new_host, call):
    host = new_host()
    host.library.saved.save({Key(TOOL, "bad"): Saved("console", {"reply": "{"})}, "Ana")
    host.catalog.save("hello", HELLO, Origin.CONSOLE, "Ana")
    assert "has a mistake" in call(host.workspace, "bad").text
    assert "Hello." in call(host.workspace, "hello").text


def test_a_workspace_that_cannot_be_read_holds_up_no_other(deployment, new_host, call):
    name = "a-first"  # They are loaded by name.
    deployment.process.hosts.registry.add(name)
    deployment.sql(
        definitions.insert().values(workspace=name, kind=TOOL, name="a", origin="api", source="?")
    )
    deployment.process.hosts.registry.update(name, lambda old: old)
    host = new_host()
    host.catalog.save("hello", HELLO, Origin.CONSOLE, "Ana")
    assert "Hello." in call(host.workspace, "hello").text
    assert until(lambda: deployment.logged("workspace.broken"))[0]["workspace"] == name


def test_a_save_builds_nothing_else_again(deployment, new_host):
    first, second = new_host(), new_host()
    for host in (first, second):
        host.catalog.save("hello", HELLO, Origin.CONSOLE, "Ana")
    before = [host.catalog.known("hello") for host in (first, second)]
    first.catalog.save("other", HELLO, Origin.CONSOLE, "Ana")
    deployment.process.hosts.refresh()
    after = [deployment.process.host(h.workspace).catalog.known("hello") for h in (first, second)]
    assert list(map(id, after)) == list(map(id, before))


def test_a_create_does_not_replace_what_came_first(new_host):
    host = new_host()
    host.catalog.save("hello", HELLO, Origin.CONSOLE, "Ana")
    with pytest.raises(Outdated):
        nothing = {Key(TOOL, "hello"): None}
        host.catalog.save("hello", HELLO | {"reply": "Hi."}, Origin.CONSOLE, "Bo", nothing)


def test_the_api_key_never_wins_a_console_tool_in_a_race(deployment):
    with ThreadPoolExecutor(4) as pool:
        for _ in range(8):
            name = unique("raced")
            puts = [pool.submit(deployment.api, "PUT", f"/tools/{name}", HELLO) for _ in range(4)]
            deployment.host.catalog.save(name, HELLO | {"reply": "Ours."}, Origin.CONSOLE, "Ana")
            assert {put.result().status_code for put in puts} <= {200, 409}
            assert saved_definition(deployment, name)["reply"] == "Ours."

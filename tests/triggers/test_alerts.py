"""`tool.failing` and `tool.recovered`: once for each spell, and never for a caller's own slip."""

import pytest

from connector.database.tables import deliveries
from connector.events.alerts import MOST_UNKNOWN_TOOLS, Cause, Part, Signal, Spells
from connector.tools.tool import Origin
from connector.workspaces.definitions import Key
from tests.console.visitors import Visitor
from tests.support.deployment import new_call_id
from tests.support.hooks import listed, ok, save_tool, start_run, subscribe, unique
from tests.support.upstream import Respond
from tests.support.waiting import until


def alerts(site, name):
    """Oldest first."""
    site.process.archiver.catch_up()
    events = listed(site, "/events", type="tool.failing,tool.recovered")
    return [each for each in reversed(events) if each["data"]["name"] == name]


def use(site, tool, times, arguments=None, call_id=None):
    for _ in range(times):
        site.finished(site.call(tool, arguments or {}, call_id or new_call_id()))


def test_a_spell_is_told_of_once_to_subscribers_triggers_and_the_console(site, crm):
    path, pager = f"/{unique('path')}", unique("trigger")
    tool = save_tool(site, http={"url": crm.url + path})
    crm.on("/hook", {})
    subscribe(site, f"{crm.url}/hook{path}", tool, ["tool.failing", "tool.recovered"])
    page = {"on": "tool.failing", "if": f"tool == '{tool}'", "tool": "log_call"}
    ok(site.api("PUT", f"/triggers/{pager}", {**page, "with": {"summary": "{message}"}}))

    crm.on(path, Respond({"error": "No row for Dana"}, 500))
    use(site, tool, 2)
    assert alerts(site, tool) == []
    use(site, tool, 3)
    [failing] = alerts(site, tool)
    message = failing["data"]["message"]
    assert "HTTP 500" in message
    assert "Dana" not in message
    until(lambda: {"summary": message} in [each.json for each in crm.received("/log")])
    visitor = Visitor(site)
    visitor.sign_in()
    assert message in visitor.read("/")

    crm.on(path, {"id": 1}, Respond({}, 500), {"id": 2})
    use(site, tool, 4)
    assert alerts(site, tool) == [failing]
    use(site, tool, 2)
    assert [each["type"] for each in alerts(site, tool)] == ["tool.failing", "tool.recovered"]
    until(lambda: len(crm.received(f"/hook{path}")) == 2)
    assert message not in visitor.read("/")


@pytest.mark.parametrize(
    ("reply", "parameters", "is_failing"),
    [
        (Respond({}, 401), {"pin": "4821"}, False),
        (Respond({"error": "That slot is taken."}, 409), {}, False),
        (Respond({}, 404), {}, False),
        (Respond({"success": False, "error": "Wrong PIN."}), {}, False),
        (Respond({}, 401), {}, True),
        (Respond("<html>Sign in</html>"), {}, True),
    ],
)
def test_a_refusal_of_the_caller_is_no_failure(site, crm, reply, parameters, is_failing):
    path = f"/{unique('path')}"
    crm.on(path, reply)
    declared = dict.fromkeys(parameters, "string")
    tool = save_tool(site, parameters=declared, http={"url": crm.url + path})
    use(site, tool, 3, parameters)
    assert len(alerts(site, tool)) == is_failing


def test_invalid_requests_count_once_for_each_call(site):
    tool = save_tool(site, parameters={"word": "integer"})
    use(site, tool, 4, {"word": "many"}, new_call_id())
    assert alerts(site, tool) == []
    use(site, tool, 2, {"word": "many"})
    assert [each["data"]["cause"] for each in alerts(site, tool)] == ["invalid_requests"]


def test_an_unknown_tool_is_told_of(site):
    name = unique("absent")
    for _ in range(4):
        assert site.call(name, {}).status_code == 404
    [alert] = until(lambda: alerts(site, name))
    assert alert["data"]["cause"] == "unknown_tool"


def test_made_up_names_raise_only_so_many_alerts(site):
    names = [f"made_up_{number}" for number in range(100) for _ in range(3)]
    signals = [
        Signal(Part.TOOL, name, time, "It is unknown.", Cause.UNKNOWN_TOOL)
        for time, name in enumerate(names)
    ]
    raised = site.process.database.write(lambda sql: Spells(sql, "other").take(signals), "test")
    assert len(raised) == MOST_UNKNOWN_TOOLS


def test_a_subscriber_that_stays_down_is_told_of(site, crm):
    path, tool = f"/{unique('down')}", save_tool(site)
    crm.on(path, Respond({}, 503))
    subscription = subscribe(site, crm.url + path, tool)["id"]
    start_run(site, tool)
    until(lambda: crm.received(path))
    assert alerts(site, subscription) == []
    ours = deliveries.update().filter_by(subscription=subscription)
    site.sql(ours.values(since=deliveries.c.since - 60_000))
    [alert] = until(lambda: alerts(site, subscription))
    assert (alert["data"]["cause"], alert["data"]["tool"]) == ("subscriber", None)
    assert path not in alert["data"]["message"]
    crm.on(path, {})
    start_run(site, tool)
    until(lambda: len(alerts(site, subscription)) == 2)


def test_a_dead_connection_is_told_of_before_any_caller_finds_it(site, crm):
    name, path, library = unique("desk"), f"/{unique('token')}", site.host.library
    crm.on(path, Respond({"error": "invalid_client"}, 401))
    auth = {"type": "oauth2", "grant": "client_credentials", "token_url": crm.url + path}
    auth |= {"client_id": "voice", "client_secret": "a-wrong-secret"}
    library.save(Key("connection", name), {"url": crm.url, "auth": auth}, Origin.CONSOLE, "a test")
    [alert] = until(lambda: alerts(site, name), 30)
    assert alert["data"]["cause"] == "connection"
    crm.on(path, {"access_token": "a-good-token", "token_type": "Bearer", "expires_in": 3600})
    auth = {**auth, "client_secret": "the-right-secret"}
    library.save(Key("connection", name), {"url": crm.url, "auth": auth}, Origin.CONSOLE, "a test")
    until(lambda: len(alerts(site, name)) == 2, 30)


@pytest.mark.parametrize("is_failing", [True, False])
def test_a_step_that_breaks_counts_and_a_fail_step_does_not(site, crm, is_failing):
    path, tool = f"/{unique('path')}", unique("tool")
    crm.on(path, Respond({}, 401))
    first = {"id": "first", "http": {"url": f"{crm.url}/log", "body": {"summary": "A step."}}}
    last = {"http": {"url": crm.url + path}} if is_failing else {"fail": "That slot is taken."}
    definition = {"description": "Two steps.", "steps": [first, {"id": "last", **last}]}
    ok(site.api("PUT", f"/tools/{tool}", definition))
    use(site, tool, 3)
    assert len(alerts(site, tool)) == is_failing

"""Walks every route with each other workspace's credentials and ids, and with each role."""

import html
import json
import re
from itertools import permutations
from urllib.parse import quote

import pytest
import simple_websocket
from msgspec import structs

from connector.database.trigger_tables import spells
from connector.pipeline.stale_names import StaleNames
from connector.workspaces.definitions import TOOL, Key, Saved
from connector.workspaces.profile import Token
from tests.console.visitors import Visitor, signed_in_as
from tests.support.deployment import ADMIN_PASSWORD, Deployment
from tests.support.upstream import Upstream
from tests.support.vendors import Vendors
from tests.support.waiting import until
from tests.workspaces.route_walk import (
    HERE,
    IDS,
    WITHOUT_ROLE,
    body_for,
    credential_for,
    furnish,
    profile_values,
    requests_to,
)
from webhooks.application import build_app
from webhooks.console.application import attach_console, build_console
from webhooks.console.rules import Rule, rule_of

ROLES = ("viewer", "editor", "operator")
OF_THE_DEPLOYMENT = ("Redis", "SQLite", "PostgreSQL", "worker is", "REDIS_URL", "DATABASE_URL")


@pytest.fixture(scope="module")
def vendors():
    with Vendors() as mocks:
        yield mocks


@pytest.fixture(scope="module")
def deployment(vendors):
    urls = {name: url for name, url in vendors.environment.items() if name.endswith("_URL")}
    with Deployment(environment=urls) as running:
        yield running


@pytest.fixture(scope="module")
def workspaces(deployment, vendors):
    hosts, names = deployment.process.hosts, ("default", "acme", "zeta")
    for name in names:
        values = profile_values(name, vendors.mocks)
        if name == "default":
            hosts.registry.update(name, lambda old, values=values: structs.replace(old, **values))
        else:
            hosts.registry.add(name, **values)
    hosts.refresh()
    with Upstream() as upstream:  # Last first: to find a new one, the host reloads them all.
        yield {name: furnish(deployment, name, upstream) for name in reversed(names)}


@pytest.fixture(scope="module")
def app():
    return build_app()


@pytest.fixture(scope="module")
def pages(app):
    """Each of the console's routes, with the rule that it states."""
    with (console := app.extensions["console"]).app_context():
        return [(route, rule_of(route.endpoint)) for route in console.url_map.iter_rules()]


def routes(app, *credentials):
    found = [rule for rule in app.url_map.iter_rules() if credential_for(app, rule) in credentials]
    assert found
    return found


def shown(reply, traces):
    text = html.unescape(reply.text)
    return [trace for trace in traces if trace in text]


def test_every_route_states_its_rule(app, pages):
    routes(app, "nothing")
    for route, rule in pages:
        assert rule, f"Put @allow(Rule.…) under the route of {route.endpoint}: console/rules.py."
        needs_no_role = rule in (Rule.OPEN, Rule.SIGNED_IN)
        assert needs_no_role == (route.endpoint in WITHOUT_ROLE), (
            f"If {route.endpoint} is meant to need no role, add it to WITHOUT_ROLE in {HERE}."
        )


def test_a_console_view_with_no_rule_is_refused_even_to_an_operator(deployment):
    console, owner = build_console(), Visitor(deployment)
    attach_console(console, deployment.process)
    console.add_url_rule("/forgotten", "forgotten", lambda: "Shown.")
    owner.sign_in()
    cookies = "; ".join(f"{name}={value}" for name, value in owner.cookies.items())
    reply = console.test_client(use_cookies=False).get(
        "/forgotten", headers={"Cookie": cookies}, environ_base={"connector.workspace": "default"}
    )
    assert (reply.status_code, "does not say who" in reply.text) == (403, True)


def test_an_open_route_tells_nothing_of_any_workspace(app, workspaces):
    traces = [trace for each in workspaces.values() for trace in each.traces]
    for own in workspaces.values():
        for rule in routes(app, "nothing"):
            for method, path in requests_to(rule, own):
                assert not shown(own.send(method, path), traces), (own.name, method, path)


def test_a_token_or_key_opens_only_its_own_routes_in_its_own_workspace(app, workspaces):
    tokens = [token for each in workspaces.values() for token in (each.tool_token, each.api_key)]
    for own in workspaces.values():
        for credential, right in (("tool token", own.tool_token), ("api key", own.api_key)):
            wrong = {*tokens, ADMIN_PASSWORD, None} - {right}
            for rule in routes(app, credential):
                for method, path in requests_to(rule, own):
                    for token in wrong:
                        reply = own.send(method, path, token, json=body_for(method, path))
                        assert reply.status_code == 401, (own.name, method, path, token)


def test_another_workspaces_id_is_not_found_and_no_reply_has_a_trace_of_it(
    app, deployment, workspaces
):
    for own, other in permutations(workspaces.values(), 2):
        # The API first: asking for the other's tool raises an alert, which repeats its name.
        for credential, token in (("api key", own.api_key), ("tool token", own.tool_token)):
            for rule in routes(app, credential):
                for method, path in requests_to(rule, other):
                    reply = own.send(method, path, token, json=body_for(method, path))
                    where = (own.name, method, path, reply.text)
                    assert reply.status_code != 401, where
                    assert not shown(reply, [t for t in other.traces if t not in path]), where
                    if rule.arguments & IDS or (rule.arguments and method in ("GET", "DELETE")):
                        assert reply.status_code == 404, (*where, f"See BODIES in {HERE}.")
                    elif credential == "tool token":
                        assert reply.headers.get("X-Connector-Run-Id") is None, where
    deployment.process.archiver.catch_up()
    deployment.sql(spells.delete())  # Or later tests would take those alerts for a leak.
    for own in workspaces.values():  # The ids are real, and the walk has harmed nothing.
        for rule in routes(app, "api key"):
            for method, path in requests_to(rule, own):
                if method == "GET" and rule.arguments & IDS:
                    assert own.send(method, path, own.api_key).ok, (own.name, path)


def test_a_signed_address_works_only_where_it_was_made(app, workspaces):
    for own in workspaces.values():
        for maker in workspaces.values():
            for rule in routes(app, "signed address"):
                for method, path in requests_to(rule, maker):
                    reply = own.send(method, path, json=body_for(method, "/answer"))
                    refused = bool(re.search("bad_signature|link is incomplete", reply.text))
                    assert refused == (maker is not own), (own.name, path, reply.text)


def test_a_platforms_signature_holds_only_in_its_own_workspace(app, workspaces, vendors):
    for own in workspaces.values():
        for rule in routes(app, "platform signature"):
            for method, path in requests_to(rule, own):
                vendor, statuses = vendors[path.split("/")[1]], {}
                for signer in workspaces.values():
                    sent = vendor.event({}, secret=signer.webhook_secret)
                    headers = dict(sent.headers)
                    if path == "/elevenlabs/incoming":  # It is not signed.
                        headers["Authorization"] = signer.tool_token
                    reply = own.send(method, path, headers=headers, data=sent.body)
                    statuses[signer.name] = reply.status_code
                if "no known way to report calls" not in reply.text:
                    accepted = [name for name, status in statuses.items() if status != 401]
                    assert accepted == [own.name], (path, statuses)


def connect(url, headers):
    return simple_websocket.Client.connect(url.replace("http", "ws", 1), headers=headers)


def bearer(token):
    return {"Authorization": f"Bearer {token}", "X-Ultravox-Call-ID": "on-a-socket"}


def test_a_data_connection_opens_only_in_its_own_workspace(app, workspaces, vendors):
    ultravox = vendors["ultravox"]
    for own, other in permutations(workspaces.values(), 2):
        for rule in routes(app, "handshake"):
            signed = ultravox.handshake("on-a-socket", secret=other.webhook_secret)
            for headers in (bearer(other.tool_token), bearer(own.api_key), signed):
                with pytest.raises(simple_websocket.ConnectionError) as refusal:
                    connect(own.url + rule.rule, headers)
                assert refusal.value.status_code == 401
            socket = connect(own.url + rule.rule, bearer(own.tool_token))
            socket.send(ultravox.invocation(other.arguments["name"], {}))
            assert json.loads(socket.receive(10))["errorType"] == "undefined"
            socket.close()


@pytest.mark.parametrize("signed", [False, True])
def test_a_data_connection_follows_its_workspace_until_its_credential_goes(
    deployment, vendors, signed
):
    name, registry = f"live-{signed}".lower(), deployment.process.hosts.registry
    profile, ultravox = (
        registry.add(name, **profile_values(name, ["ultravox"])),
        vendors["ultravox"],
    )
    headers = bearer(profile.tool_tokens[0].value)
    if signed:
        headers = ultravox.handshake("on-a-socket", secret=f"signing_of_{name}")
    socket = connect(f"{deployment.url}/w/{name}/ultravox/data", headers)

    def answer():
        try:
            socket.send(ultravox.invocation("hello", {}))
            return json.loads(socket.receive(10)).get("result")
        except simple_websocket.ConnectionClosed:
            return "closed"

    registry.update(name, lambda old: structs.replace(old, timezone="Asia/Tokyo"))
    tool = {"description": "Greet.", "kind": "lookup", "reply": "Hello."}
    deployment.process.host(name).catalog.saved.save({Key(TOOL, "hello"): Saved("api", tool)}, "x")
    until(lambda: answer() == "Hello.")
    revoked = {"accounts": {}} if signed else {"tool_tokens": (Token.new(),)}
    registry.update(name, lambda old: structs.replace(old, **revoked))
    until(lambda: answer() == "closed")


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("name", ["default", "acme"])
def test_a_role_opens_its_pages_and_sees_no_more(deployment, workspaces, pages, name, role):
    """A POST has no CSRF token, so one that its rule lets through is a 400 and changes nothing."""
    own, is_operator = workspaces[name], role == "operator"
    # Other tests ask this workspace, with its own token, for the tools of the others.
    asked_for = StaleNames(deployment.process.host(name).store)
    for tool, _ in asked_for.seen():
        asked_for.forget(tool)
    visitor = signed_in_as(deployment, is_operator, **({} if is_operator else {name: role}))
    others = [each for each in workspaces.values() if each is not own]
    hidden = [trace for each in others for trace in (*each.traces, f"/w/{each.name}")]
    hidden += OF_THE_DEPLOYMENT
    if role == "viewer":
        hidden += own.private
    private_seen = set()
    for route, rule in pages:
        for method, path in requests_to(route, own) if rule in ROLES else ():
            reply = visitor.request(method, own.console + path)
            where = (role, method, path, reply.status_code)
            needed = max(ROLES.index(rule), method != "GET")
            if ROLES.index(role) < needed:
                assert reply.status_code == 403, where
            else:
                assert reply.status_code in ((200, 302) if method == "GET" else (400,)), where
            if not is_operator:
                assert not shown(reply, hidden), where
                assert set(re.findall(r"person_\w+@", reply.text)) <= {
                    visitor.person.email.removesuffix("example.com")
                }, where
            private_seen |= set(shown(reply, own.private[:3]))
    assert len(private_seen) == (0 if role == "viewer" else 3)  # So the search above can find.


@pytest.mark.parametrize("role", ROLES[:2])
def test_a_workspace_that_is_not_yours_looks_like_none(deployment, workspaces, pages, role):
    visitor, stranger = signed_in_as(deployment, acme=role), Visitor(deployment)

    def seen(who, method, prefix, path):
        reply = who.request(method, prefix + path)
        text = re.sub(r'name="(csrf_token|once)" value=".*?"', "", reply.text)
        return reply.status_code, text.replace(quote(prefix, safe=""), "")

    for route, rule in pages:
        for method, path in requests_to(route, workspaces["zeta"]):
            for who in (visitor, stranger):
                status, text = seen(who, method, "/w/zeta", path)
                assert (status, text) == seen(who, method, "/w/nowhere", path), (method, path)
                if rule in ROLES:
                    assert status in ((404,) if who is visitor else (302, 401)), (method, path)
            if rule in ROLES and path != "/":
                assert visitor.request(method, path).status_code == 404, (method, path)


def test_the_console_does_not_find_another_workspaces_id(deployment, workspaces, pages):
    operator = signed_in_as(deployment, operator=True)
    for own, other in permutations(workspaces.values(), 2):
        for route, _ in pages:
            for method, path in requests_to(route, other):
                if route.arguments & IDS or (route.arguments == {"name"} and method == "GET"):
                    form = {"csrf_token": operator.token, **(body_for(method, path) or {})}
                    reply = operator.request(method, own.console + path, data=form)
                    assert reply.status_code == 404, (own.name, method, path)

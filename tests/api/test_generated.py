"""Schemathesis against a deployment of its own, in which every URL is the mock's."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from connector.tools.tool import Origin
from connector.workspaces.definitions import Key
from tests.support.deployment import API_KEY, Deployment
from tests.support.hooks import listed, ok, save_tool, start_run, subscribe
from tests.support.waiting import until

EXAMPLES = 20
TAKES_A_URL = ("subscribe", "add_run_callback", "add_call_callback", "save_tool")


def confine(case, mock):
    """Leave nothing in the request from which the host could read a URL of its own."""
    name = case.operation.definition.raw["operationId"]
    if name not in TAKES_A_URL:
        return
    body = case.body if isinstance(case.body, dict) else {}
    kept = {key: body[key] for key in body if not key.startswith(("url", "http", "zap"))}
    if name == "save_tool":
        for style in {"http", "zap"} & body.keys():
            section = body[style] if isinstance(body[style], dict) else {}
            kept[style] = section | {"url": mock}
    else:
        kept["url"] = mock
    case.body, case.query, case.media_type = kept, {}, "application/json"


@pytest.fixture
def generated_host(upstream):
    upstream.on("/", [])
    vapi = {"VAPI_API_KEY": "key", "VAPI_API_URL": upstream.url}
    with Deployment(environment=vapi) as deployment:
        yield deployment


def test_generated_requests_cause_no_server_error(generated_host, upstream):
    host = generated_host
    tool = save_tool(host)
    subscription = subscribe(host, upstream.url, tool)["id"]
    run = start_run(host, tool)
    order = {"platform": "vapi", "agent_id": "a", "from": "b", "to": "+12025550142"}
    [delivery] = until(lambda: listed(host, f"/subscriptions/{subscription}/deliveries"))
    trigger = {"on": "call.started", "if": "caller == 'nobody'", "tool": tool}
    ok(host.api("PUT", "/triggers/real", trigger))
    bulk = {"kind": "failed", "action": "dismiss", "ids": [run]}
    host.host.library.save(Key("calendar", "real"), {"hours": "any"}, Origin.CONSOLE, "a test")
    block = ok(host.api("POST", "/calendars/real/blocks", {"start": "tomorrow"}), 201)
    call_list = {name: order[name] for name in ("platform", "agent_id", "from")}
    call_list |= {"name": "Real", "consent": True}
    ok(host.api("PUT", "/tables/real?key=id", data="id\nreal\n"))
    real = {
        "table": "real",
        "key": "real",
        "calendar": "real",
        "booking_id": block["id"],
        "bulk_id": ok(host.api("POST", "/inbox/actions", bulk), 202)["id"],
        "trigger": "real",
        "name": tool,
        "run_id": run,
        "list_id": ok(host.api("POST", "/call-lists", call_list), 201)["id"],
        "phone": ok(host.api("POST", "/do-not-call", {"number": "+12025550199"}), 201)["number"],
        "call_id": ok(host.api("POST", "/calls", order), 202)["id"],
        "subscription_id": subscription,
        "delivery_id": delivery["id"],
    }
    document = schemathesis.openapi.from_dict(ok(host.api("GET", "/openapi.json")))
    operations = [found.ok() for found in document.get_all_operations()]
    accepted = set()

    def send(case, with_real_ids):
        confine(case, upstream.url)
        if with_real_ids:
            case.path_parameters = {name: real[name] for name in case.path_parameters or ()}
            if isinstance(case.body, dict) and "tool" in case.body:
                case.body = case.body | {"tool": tool}
        reply = case.call(host.url, headers={"X-API-Key": API_KEY}, allow_redirects=False)
        case.validate_response(reply, checks=[not_a_server_error, response_schema_conformance])
        if reply.status_code < 300:
            accepted.add(case.operation.label)

    quick = settings(
        max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    # Changes to the tool and deletions come last, so that the other routes meet real records.
    for operation in sorted(operations, key=lambda each: each.method in ("put", "delete")):
        cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])
        quick(given(cases, st.booleans())(send))()

    assert len(accepted) >= 20, accepted
    assert host.logged("request.crashed") == host.logged("run.crashed") == []

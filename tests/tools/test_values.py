"""Nothing is sent with a piece missing, and a builder's own names mean what was written."""

import pytest

from connector.model import Call, Outcome, RunStatus
from connector.speech import answers

WITHHELD = Call("call-1", None)
PLACES = [
    lambda it: {"body": {"a": it}},
    lambda it: {"body": {"a": [{"b": f"x {it}"}]}},
    lambda it: {"query": {"a": it}},
    lambda it: {"headers": {"X-A": it}},
    lambda it: {"path": f"/?a={it}"},
]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("variables", [{}, *({"event": v} for v in (None, " ", "{{event}}"))])
def test_a_name_without_a_value_stops_the_request(http, perform, upstream, place, variables):
    outcome = perform(http(**place("{event}")), call=Call(variables=variables))
    assert (outcome.status, upstream.log) == ("failed", [])
    assert "event" in outcome.detail


@pytest.mark.parametrize("place", PLACES)
def test_or_null_lets_it_be_absent(http, perform, upstream, place):
    assert perform(http(**place("{event.id or null}"))).status == "succeeded"
    assert "null" not in f"{upstream.log[0].target} {upstream.log[0].body}"


def test_or_null_keeps_zero_and_false(http, perform, upstream):
    tool = http(body={name: f"{{{name} or null}}" for name in "abc"})
    perform(tool, call=Call(variables={"a": 0, "b": False}))
    assert upstream.log[0].json == {"a": 0, "b": False}


def test_only_an_actions_body_may_lack_the_caller(http, build, perform, upstream):
    needing = [
        http(kind="lookup", body={"phone": "{caller}"}),
        http(kind="lookup", query={"phone": "{caller}"}),
        http(query={"phone": "{caller}"}),
        build(zap=upstream.url + "/?phone={caller}"),
        build(reply={"phone": "{caller}"}),
    ]
    assert {perform(tool, call=WITHHELD).status for tool in needing} == {"failed"}
    perform(http(body={"phone": "{caller}", "note": "From {caller}"}), call=WITHHELD)
    assert [sent.json for sent in upstream.log] == [{"note": "From "}]


@pytest.mark.parametrize(
    ("placeholder", "status"),
    [
        ("{home.unit}", "succeeded"),
        ("{utc(when)}", "succeeded"),
        ("{when or home.unit}", "succeeded"),
        ("{home.stret}", "failed"),
        ("{when or usual_time}", "failed"),
    ],
)
def test_only_what_is_declared_optional_may_be_absent(http, perform, placeholder, status):
    home = {"type": "object", "properties": {"street": {}, "unit": {"required": False}}}
    parameters = {"home": home, "when": {"type": "datetime", "required": False}}
    tool = http(parameters=parameters, body={"a": placeholder})
    assert perform(tool, {"home": {"street": "Elm"}}).status == status


def test_a_renamed_parameter_is_not_sent_as_nothing(http, perform, upstream):
    tool = http(parameters={"start": {}}, body={"time": "{time}"})
    assert (perform(tool, {"start": "9"}).status, upstream.log) == ("failed", [])


def test_a_parameter_with_a_dash_is_one_name(http, perform, upstream):
    tool = http("/{order-id}/{digits(order-id) + 'order-id'}", parameters={"order-id": {}})
    perform(tool, {"order-id": "7"})
    assert (upstream.log[0].path, tool.warnings) == ("/7/7order-id", ())


@pytest.mark.parametrize("name", ["status", "result", "http_status"])
def test_a_parameter_wins_over_the_hosts_name(build, name):
    lines = {"success": f"Set to {{{name}}}."}
    script = build(parameters={name: {"required": False}}, progress_messages=lines).script
    outcome = Outcome(RunStatus.SUCCEEDED, "Saved", http_status=200)
    assert answers.finished(script, outcome, {name: "open"}).say == "Set to open."
    assert answers.finished(script, outcome, {}).say is None


def test_every_template_uses_the_tools_zone(build, perform):
    said = "{spoken('1999-03-09T17:00Z')}"
    tool = build(timezone="America/Los_Angeles", region="gb", reply=said, post_call_prompt=said)
    answer = answers.finished(tool.script, perform(tool), {})
    assert answer.data == answer.prompt == "Tuesday, March 9, 1999 at 9 AM"
    assert (tool.timezone.key, tool.region) == ("America/Los_Angeles", "GB")


def test_a_no_break_space_in_a_header_is_sent_as_a_space(http, perform, upstream):
    perform(http(headers={"Authorization": "Bearer\xa0{secrets.SHOP}"}))
    assert upstream.log[0].headers["Authorization"] == "Bearer shop-key/+12345"

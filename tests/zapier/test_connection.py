"""Connecting an account, dropdowns, and the host's errors as Zapier's."""

import pytest

from tests.support.deployment import API_KEY, TOOL_TOKEN
from tests.support.upstream import Respond
from tests.support.vendors import AGENT_ID
from tests.zapier.runtime import StepError


def connect(zapier, **auth):
    bundle = {"authData": zapier.auth | auth, "meta": {"isTestingAuth": True}}
    return zapier.execute("authentication.test", **bundle)["results"]


def list_tools(zapier, **auth):
    return zapier.results("triggers.tools", "perform", authData=zapier.auth | auth)


def refusal(status, headers=None):
    return Respond({"error": {"code": "some_code", "message": "Its words."}}, status, headers or {})


def test_a_pasted_console_address_and_a_padded_key_connect(zapier, host):
    label = connect(zapier, host=f" {host.url}/console/ ", api_key=f"{API_KEY}\n")
    assert label == {"host": f"127.0.0.1:{host.port}"}


def test_a_wrong_key_is_explained_when_connecting_and_holds_zaps_later(zapier):
    with pytest.raises(StepError, match=r"^AppError.*CONNECTOR_API_KEY"):
        connect(zapier, api_key=TOOL_TOKEN)
    with pytest.raises(StepError, match=r"^ExpiredAuthError"):
        list_tools(zapier, api_key="rotated")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (refusal(429, {"Retry-After": "7"}), r'^ThrottledError.*Its words.*"delay":7'),
        (refusal(503), r'^ThrottledError.*"delay":30'),
        (refusal(422), r"^AppError.*Its words.*some_code"),
        (refusal(500), r"^AppError.*Its words"),
        (Respond("<html>Application error</html>", 503), r"^AppError.*HTTP 503.*not from"),
        (Respond("<html>Welcome</html>"), r"^AppError.*HTTP 200.*not from"),
        (Respond("", 307, {"Location": "/elsewhere"}), r"^AppError.*HTTP 307"),
    ],
)
def test_a_refusal_becomes_zapiers_own_kind_of_error(zapier, upstream, reply, expected):
    upstream.on("/", reply)
    with pytest.raises(StepError, match=expected):
        list_tools(zapier, host=upstream.url)
    assert len(upstream.log) == 1


def test_some_other_json_service_does_not_pass_for_the_host(zapier, upstream):
    upstream.on("/", {"hello": "world"})
    with pytest.raises(StepError, match="not Voice Connector"):
        connect(zapier, host=upstream.url)


def test_the_tool_dropdowns_offer_every_page_and_only_what_fits(zapier, host):
    names = [f"many_{number}" for number in range(60)]
    for name in names:
        assert host.api("PUT", f"/tools/{name}", {"description": "A.", "reply": "B."}).ok
    tools, for_zaps = zapier.dropdown("tools"), zapier.dropdown("zap_tools")
    assert {*names, "order", "open_ticket"} <= set(tools)
    assert "check_status" not in tools
    assert "open_ticket" in for_zaps
    assert not {*names, "order", "echo"} & set(for_zaps)


def test_only_platforms_that_are_set_up_and_able_are_offered(zapier):
    assert zapier.dropdown("dialling_platforms") == {"ultravox": "Ultravox", "vapi": "Vapi"}
    assert set(zapier.dropdown("reporting_platforms")) == {"ultravox", "vapi"}


def test_the_agent_dropdown_follows_the_platform(zapier):
    assert zapier.dropdown("agents", platform="vapi")[AGENT_ID] == "Front desk"
    assert AGENT_ID in zapier.dropdown("agents", platform="")
    assert zapier.dropdown("agents", platform="livehub") == {}

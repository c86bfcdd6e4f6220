"""The requests of three platforms about a call, each with its own authentication."""

import json

import requests
from elevenlabs.types import ConversationInitiationClientDataRequestInput
from retell.lib.webhook_auth import symmetric
from retell.types.call_create_phone_call_params import CallCreatePhoneCallParams

from tests.support.deployment import TOOL_TOKEN, new_call_id
from tests.support.hooks import ok
from tests.support.vendors.contracts import check_model, check_schema

SECRETS = {"VAPI_WEBHOOK_SECRET": "secret-of-vapi", "RETELL_WEBHOOK_SECRET": "secret-of-retell"}
CALLER, CALLED = "+12025550142", "+12025550100"


def post(site, path, body, *, is_genuine=True):
    text, spoil = json.dumps(body), "" if is_genuine else "x"
    platform = path.split("/")[-2]
    if platform == "retell":
        signature = symmetric["sign"](text, SECRETS["RETELL_WEBHOOK_SECRET"] + spoil)
        headers = {"X-Retell-Signature": signature}
    else:
        token = SECRETS["VAPI_WEBHOOK_SECRET"] if platform == "vapi" else TOOL_TOKEN
        headers = {"Authorization": f"Bearer {token}{spoil}"}
    headers["Content-Type"] = "application/json"
    return requests.post(site.url + path, data=text, headers=headers, timeout=30)


def ringing(platform, call_id=None, caller=CALLER, called=CALLED):
    call_id = call_id or new_call_id()
    if platform == "vapi":
        parties = {"customer": {"number": caller}, "phoneNumber": {"number": called}}
        return {"message": {"type": "assistant-request", "call": {"id": call_id}, **parties}}
    if platform == "retell":
        call = {"call_id": call_id, "agent_id": "usual", "from_number": caller, "to_number": called}
        return {"event": "call_inbound", "call_inbound": call}
    call = {"caller_id": caller, "called_number": called, "call_sid": "CA1"}
    return {"conversation_id": call_id, "agent_id": "usual", **call}


def ring(site, platform, route="incoming", **call):
    """The agent and the variables of the reply, once the vendor's own types have taken it."""
    reply = ok(post(site, f"/{platform}/{route}", ringing(platform, **call)))
    if platform == "vapi":
        check_schema("vapi", "ServerMessageResponseAssistantRequest", reply)
        return reply.get("assistantId"), reply.get("assistantOverrides", {}).get("variableValues")
    if platform == "retell":
        # The SDK has no type for this reply. These are its types for the same two values of a call.
        [inbound] = reply.values()
        variables = inbound.pop("dynamic_variables")
        call = {"from_number": CALLER, "to_number": CALLED, **inbound}
        check_model(CallCreatePhoneCallParams, {**call, "retell_llm_dynamic_variables": variables})
        assert list(reply) == ["call_inbound"]
        return inbound.get("override_agent_id"), variables
    assert reply.pop("type") == "conversation_initiation_client_data"
    check_model(ConversationInitiationClientDataRequestInput, reply)
    return None, reply["dynamic_variables"]


def end_call(site, summary, call_id=None, reason="customer-ended-call", caller=CALLER, **variables):
    call = {
        "id": call_id or new_call_id(),
        "type": "inboundPhoneCall",
        "customer": {"number": caller},
        "assistantOverrides": {"variableValues": variables},
    }
    report = {"endedReason": reason, "analysis": {"summary": summary}}
    message = {"type": "end-of-call-report", "call": call, **report}
    ok(post(site, "/vapi/events", {"message": message}))

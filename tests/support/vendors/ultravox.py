"""Ultravox, checked against its OpenAPI spec."""

import json
import time

from tests.support.upstream import Respond
from tests.support.vendors.base import AGENTS, CALLER, Pushed, Vendor, digest, iso, present, route
from tests.support.vendors.contracts import check_operation, check_schema
from tests.support.vendors.shelf import ToolShelf

# The spec gives only a data message's `type`. These fields are from the protocol's page.
MESSAGE_FIELDS = {"user_text_message": {"text", "urgency", "threadId"}, "hang_up": {"message"}}
END_REASONS = {"completed": "hangup", "voicemail": "agent_hangup", "failed": "system_error"}


class Ultravox(Vendor):
    name = "ultravox"
    key_header = ("X-API-Key", "{}")
    carriers = ("twilio",)

    def __init__(self):
        super().__init__()
        self.tools = ToolShelf()

    def tool_call(self, tool, arguments, *, token, call_id="call-1", caller=CALLER, variables=None):
        body = {**arguments, **present(call_id=call_id), "variables": variables or {}}
        return self.sent(self.tool_path(tool), body, token)

    def handshake(self, call_id, *, at=None, secret=None):
        """The signed headers that open a data connection."""
        stamp = iso(at or time.time())
        return {
            "X-Ultravox-Call-ID": call_id,
            "X-Ultravox-Signature-Timestamp": stamp,
            "X-Ultravox-Signature": digest(secret or self.secret, (call_id + stamp).encode()),
        }

    def invocation(self, tool, parameters, invocation_id="invocation-1"):
        fields = {"toolName": tool, "invocationId": invocation_id, "parameters": parameters}
        return json.dumps({"type": "data_connection_tool_invocation", **fields})

    def event_headers(self, body, at, secret):
        stamp = iso(at)
        return {
            "X-Ultravox-Webhook-Timestamp": stamp,
            "X-Ultravox-Webhook-Signature": digest(secret, body + stamp.encode()),
        }

    def start_event(self, call, **signing):
        return self.event({"event": "call.joined", "call": self.shown(call.answer())}, **signing)

    def end_events(self, call, **signing):
        return [self.event({"event": "call.ended", "call": self.shown(call)}, **signing)]

    def shown(self, call):
        outgoing = {"outgoing": {"to": call.person, "from": call.our_number}}
        busy = {"billedDuration": None, "terminationReason": "SIP_TERMINATION_BUSY"}
        shown = {
            "callId": call.id,
            "agentId": call.agent_id,
            "agent": {"agentId": call.agent_id, "name": "Front desk"},
            "created": iso(time.time()),
            "joined": iso(call.started),
            "ended": iso(call.ended),
            "endReason": END_REASONS.get(call.outcome, "unjoined") if call.ended else None,
            "medium": {"twilio": outgoing if call.outbound else {}},
            "metadata": call.metadata,
            "summary": call.summary,
            "shortSummary": call.summary,
            "sipDetails": busy if call.outcome == "busy" else None,
            "billingStatus": "BILLING_STATUS_PENDING",
            "firstSpeaker": "FIRST_SPEAKER_AGENT",
            "firstSpeakerSettings": {"agent": {}},
            "initialOutputMedium": "MESSAGE_MEDIUM_VOICE",
            "initialState": {},
            "experimentalSettings": {},
            "requestContext": {},
        } | dict.fromkeys(
            (
                "billedDuration",
                "billedSideInputTokens",
                "billedSideOutputTokens",
                "clientVersion",
                "joinUrl",
            )
        )
        return check_schema("ultravox", "Call", shown)

    def page(self, request, items):
        """One item a page, so that every list needs its cursor."""
        index = int(request.query.get("cursor", ["0"])[0])
        more = index + 1 < len(items)
        following = f"{self.url}{request.path}?cursor={index + 1}" if more else None
        return {"results": items[index : index + 1], "next": following, "total": len(items)}

    @route("GET", "/api/telephony_configs/{}")
    def telephony_config(self, request, carrier):
        check_operation("ultravox", request.path, request)
        if carrier not in self.carriers:
            return Respond({"detail": "Not found."}, 404)  # The spec lists no such reply.
        return {"callCreationAllowAllAgents": True}

    @route("GET", "/api/agents")
    def list_agents(self, request):
        check_operation("ultravox", request.path, request)
        return self.page(request, [{"agentId": key, "name": name} for key, name in AGENTS.items()])

    @route("POST", "/api/agents/{}/calls")
    def create_call(self, request, agent_id):
        check_operation("ultravox", "/api/agents/{agent_id}/calls", request)
        body = request.json
        assert all(isinstance(value, str) for value in body["metadata"].values())
        [medium] = body["medium"].values()
        call = self.start_call(
            agent_id=agent_id,
            person=medium["outgoing"]["to"],
            our_number=medium["outgoing"]["from"],
            variables=body.get("templateContext", {}),
            metadata=body["metadata"],
        )
        return Respond(self.shown(call), 201)

    @route("GET", "/api/calls/{}")
    def get_call(self, request, call_id):
        check_operation("ultravox", "/api/calls/{call_id}", request)
        return self.shown(self.calls[call_id]) if call_id in self.calls else Respond({}, 404)

    @route("GET", "/api/calls/{}/messages")
    def list_messages(self, request, call_id):
        check_operation("ultravox", "/api/calls/{call_id}/messages", request)
        turns = [("tool_result", "{}"), *self.calls[call_id].turns]
        messages = [{"role": f"MESSAGE_ROLE_{role.upper()}", "text": text} for role, text in turns]
        return self.page(request, messages)

    @route("POST", "/api/calls/{}/send_data_message")
    def send_data_message(self, request, call_id):
        body = request.json
        template = "/api/calls/{call_id}/send_data_message"
        check_operation("ultravox", template, request, {"type": body["type"]})
        assert set(body) - {"type"} <= MESSAGE_FIELDS[body["type"]]
        if not self.is_live(call_id):
            return Respond({"detail": "The call is not active."}, 422)
        if body["type"] == "hang_up":
            self.hung_up.append(call_id)
        else:
            assert body["urgency"] in ("immediate", "soon", "later")
            self.pushed.append(Pushed(call_id, body["text"], body["urgency"] != "later"))
        return Respond(status=204)

    def add_tool(self, body):
        return self.tools.add(body)

    def shown_tool(self, tool_id):
        """As protocol buffers are shown: without what is false or empty."""
        tool = self.tools.shown(tool_id)
        definition = tool["definition"] = {k: v for k, v in tool["definition"].items() if v}
        for parameter in definition.get("dynamicParameters", ()):
            if not parameter.get("required"):
                parameter.pop("required", None)
        return tool | read_only(tool_id)

    @route("GET", "/api/tools")
    def list_tools(self, request):
        check_operation("ultravox", request.path, request)
        page = self.page(request, list(self.tools))
        return page | {"results": [self.shown_tool(key) for key in page["results"]]}

    @route("POST", "/api/tools")
    def create_tool(self, request):
        check_operation("ultravox", request.path, request, request.json | read_only("new"))
        if request.json["name"] in {tool["name"] for tool in self.tools.values()}:
            return Respond({"name": ["A tool with this name exists."]}, 400)
        return Respond(self.shown_tool(self.add_tool(request.json)), 201)

    @route("PUT", "/api/tools/{}")
    def replace_tool(self, request, tool_id):
        body = request.json | read_only(tool_id)
        check_operation("ultravox", "/api/tools/{tool_id}", request, body)
        assert tool_id in self.tools
        self.tools[tool_id] = request.json
        return self.shown_tool(tool_id)


def read_only(tool_id):
    """The spec has one schema for a request and its reply, and requires these of the reply."""
    return {"toolId": tool_id, "created": iso(1_700_000_000), "ownership": "private"}

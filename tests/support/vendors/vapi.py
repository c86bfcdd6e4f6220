"""Vapi, checked against its OpenAPI spec."""

import json
import time
import uuid

from tests.support.upstream import Respond
from tests.support.vendors.base import (
    AGENTS,
    CALLER,
    NUMBER_ID,
    OUR_NUMBER,
    RECORDING,
    MockCall,
    Pushed,
    Vendor,
    iso,
    present,
    route,
)
from tests.support.vendors.contracts import check_operation, check_schema
from tests.support.vendors.shelf import ToolShelf

END_REASONS = {
    "completed": "customer-ended-call",
    "voicemail": "voicemail",
    "no_answer": "customer-did-not-answer",
    "busy": "customer-busy",
    "failed": "twilio-failed-to-connect-call",
}


class Vapi(Vendor):
    name = "vapi"
    plans = None  # The assistant's `analysisPlan` and `artifactPlan`.

    def __init__(self):
        super().__init__()
        self.tools = ToolShelf()

    def control_url(self, call_id):
        return f"{self.url}/{call_id}/control"

    def is_authorised(self, request):
        if request.path.endswith("/control"):
            return "Authorization" not in request.headers  # The private key must not go there.
        return super().is_authorised(request)

    def tool_call(self, tool, arguments, **context):
        return self.batch([(tool, arguments)], **context)

    def batch(self, tool_calls, *, token, call_id="call-1", caller=CALLER, variables=None):
        listed = [
            {
                "id": f"tool-call-{number}",
                "type": "function",
                "function": {"name": tool, "arguments": json.dumps(arguments)},
            }
            for number, (tool, arguments) in enumerate(tool_calls, start=1)
        ]
        message = {
            "type": "tool-calls",
            "toolCallList": listed,
            "toolWithToolCallList": [{"type": "function", "toolCall": item} for item in listed],
        }
        if call_id is not None:
            call = MockCall(call_id, person=caller, variables=variables or {})
            message["call"] = self.created(call)
        check_schema("vapi", "ServerMessageToolCalls", message)
        return self.sent("/vapi/tools", {"message": message}, token)

    def told(self, reply):
        check_schema("vapi", "ServerMessageResponseToolCalls", reply)
        texts = []
        for result in reply["results"]:
            texts.append(result.get("result") or result["error"])
            texts.extend([result["message"]["content"]] if "message" in result else [])
        return "\n".join(texts)

    def start_event(self, call, **signing):
        message = {"type": "status-update", "status": "in-progress"}
        return self.message("ServerMessageStatusUpdate", call.answer(), message, signing)

    def end_events(self, call, **signing):
        reason = END_REASONS[call.outcome]
        update = {"type": "status-update", "status": "ended", "endedReason": reason}
        report = {"type": "end-of-call-report", **self.ending(call)}
        return [
            self.message("ServerMessageStatusUpdate", call, update, signing),
            self.message("ServerMessageEndOfCallReport", call, report, signing),
        ]

    def message(self, schema, call, fields, signing):
        number = {"provider": "twilio", "number": call.our_number, "twilioAccountSid": "AC1"}
        message = {**fields, "call": self.created(call), "phoneNumber": number}
        message |= present(assistant=self.plans)
        return self.event({"message": check_schema("vapi", schema, message)}, **signing)

    def created(self, call):
        """The call as it was at the start, which is how Vapi's messages show it."""
        return {
            "id": call.id,
            "orgId": "org-1",
            "createdAt": iso(time.time()),
            "updatedAt": iso(time.time()),
            "type": "outboundPhoneCall" if call.outbound else "inboundPhoneCall",
            "status": "queued",
            "assistantId": call.agent_id,
            "customer": present(number=call.person),
            "monitor": {"controlUrl": self.control_url(call.id)},
            "assistantOverrides": {"variableValues": call.variables, "metadata": call.metadata},
        }

    def ending(self, call):
        artifact = {
            "transcript": "\n".join(f"{role}: {text}" for role, text in call.turns),
            "recording": {"mono": {"combinedUrl": RECORDING}},
            **present(structuredOutputs=call.outputs or None),
        }
        return present(
            endedReason=END_REASONS[call.outcome],
            startedAt=iso(call.started),
            endedAt=iso(call.ended),
            analysis=present(summary=call.summary, structuredData=call.extracted or None),
            artifact=artifact if call.turns else {},
        )

    @route("GET", "/assistant")
    def list_assistants(self, request):
        check_operation("vapi", request.path, request)
        return [{"id": agent_id, "name": name} for agent_id, name in AGENTS.items()]

    @route("GET", "/assistant/{}")
    def get_assistant(self, request, assistant_id):
        check_operation("vapi", "/assistant/{id}", request)
        return {"id": assistant_id, **(self.plans or {})}

    @route("GET", "/phone-number")
    def list_numbers(self, request):
        check_operation("vapi", request.path, request)
        return [{"id": NUMBER_ID, "provider": "twilio", "number": OUR_NUMBER}]

    @route("POST", "/call")
    def create_call(self, request):
        check_operation("vapi", request.path, request)
        body = request.json
        if body["phoneNumberId"] != NUMBER_ID:
            return Respond({"message": "No such phone number."}, 400)
        call = self.start_call(
            agent_id=body["assistantId"],
            person=body["customer"]["number"],
            variables=body["assistantOverrides"]["variableValues"],
            metadata=body["assistantOverrides"]["metadata"],
        )
        return Respond(check_schema("vapi", "Call", self.created(call)), 201)

    @route("GET", "/call/{}")
    def get_call(self, request, call_id):
        check_operation("vapi", "/call/{id}", request)
        if call_id not in self.calls:
            return Respond({"message": "Not found."}, 404)
        call = self.calls[call_id]
        shown = self.created(call)
        if call.ended:
            shown |= {"status": "ended", **self.ending(call)}
        elif call.started:
            shown |= {"status": "in-progress", "startedAt": iso(call.started)}
        return check_schema("vapi", "Call", shown)

    @route("GET", "/call/{}/mono-recording")
    def get_recording(self, request, call_id):
        check_operation("vapi", "/call/{id}/mono-recording", request)
        if call_id not in self.calls:
            return Respond({"message": "Artifact not found."}, 404)
        return Respond(status=302, headers={"Location": f"{RECORDING}?signed={uuid.uuid4().hex}"})

    @route("POST", "/{}/control")
    def control(self, request, call_id):
        body = request.json
        ends = body["type"] == "end-call"
        check_schema("vapi", f"ClientInboundMessage{'EndCall' if ends else 'AddMessage'}", body)
        if not self.is_live(call_id):
            return Respond({"error": f"{request.path} is not active."}, 400)
        if ends:
            self.hung_up.append(call_id)
        else:
            text = body["message"]["content"]
            self.pushed.append(Pushed(call_id, text, body["triggerResponseEnabled"]))
        return {"status": "ok"}

    def add_tool(self, body):
        """Two tools share each instant, so that a page can end between them."""
        made = iso(1_700_000_000 + len(self.tools) // 2)
        return self.tools.add({"orgId": "org-1", "createdAt": made, "updatedAt": made, **body})

    def shown_tool(self, tool_id):
        tool = self.tools.shown(tool_id) | {"id": tool_id}
        if tool["type"] == "function":
            tool["function"].setdefault("strict", False)
            for message in tool.get("messages", ()):
                message |= {"blocking": False} if message["type"] == "request-start" else {}
        return tool

    @route("GET", "/tool")
    def list_tools(self, request):
        check_operation("vapi", request.path, request)
        [until], [limit] = (
            request.query.get("createdAtLe", ["9"]),
            request.query.get("limit", [100]),
        )
        ids = [key for key in reversed(self.tools) if self.tools[key]["createdAt"] <= until]
        return [self.shown_tool(key) for key in ids[: int(limit)]]

    @route("POST", "/tool")
    def create_tool(self, request):
        tool_id = self.add_tool(check_schema("vapi", "CreateFunctionToolDTO", request.json))
        return Respond(check_schema("vapi", "FunctionTool", self.shown_tool(tool_id)), 201)

    @route("PATCH", "/tool/{}")
    def update_tool(self, request, tool_id):
        """Each key that is sent is replaced whole."""
        self.tools[tool_id] |= check_schema("vapi", "UpdateFunctionToolDTO", request.json)
        return check_schema("vapi", "FunctionTool", self.shown_tool(tool_id))

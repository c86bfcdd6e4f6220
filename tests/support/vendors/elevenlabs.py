"""ElevenLabs, checked against its SDK, which is slow to import."""

import time

from tests.support.upstream import Respond
from tests.support.vendors.base import (
    AGENTS,
    NUMBER_ID,
    OUR_NUMBER,
    Vendor,
    digest,
    present,
    route,
)
from tests.support.vendors.contracts import check_like_sdk, check_model
from tests.support.vendors.shelf import ToolShelf

TOOL_DEFAULTS = {"assignments": [], "execution_mode": "immediate", "tool_call_sound": None}
PROPERTY_DEFAULTS = {"dynamic_variable": "", "is_system_provided": False}


class ElevenLabs(Vendor):
    """It has no `start_event`: ElevenLabs reports a call only once it is over."""

    name = "elevenlabs"
    key_header = ("xi-api-key", "{}")
    provider = "twilio"

    def __init__(self):
        super().__init__()
        self.tools = ToolShelf()

    def event_headers(self, body, at, secret):
        signature = digest(secret, f"{int(at)}.".encode() + body)
        return {"ElevenLabs-Signature": f"t={int(at)},v0={signature}"}

    def end_events(self, call, **signing):
        if call.started:
            kind, data = "post_call_transcription", self.shown(call)
        else:
            reason = {"busy": "busy", "no_answer": "no-answer"}.get(call.outcome, "unknown")
            kind = "call_initiation_failure"
            data = {"agent_id": call.agent_id, "conversation_id": call.id, "failure_reason": reason}
        body = {"type": kind, "event_timestamp": int(time.time()), "data": data}
        return [self.event(body, **signing)]

    def shown(self, call):
        from elevenlabs.types import GetConversationResponseModel

        statuses = ("failed", "done") if call.ended else ("initiated", "in-progress")
        phone_call = present(
            type="twilio",
            direction="outbound" if call.outbound else "inbound",
            phone_number_id=NUMBER_ID,
            agent_number=call.our_number,
            external_number=call.person,
            call_result="answered" if call.outcome == "completed" else call.outcome,
            stream_sid="MZ1",
            call_sid="CA1",
        )
        analysis = {
            "call_successful": "success",
            "transcript_summary": call.summary,
            "data_collection_results": {
                name: {"data_collection_id": name, "value": value, "rationale": "It was said."}
                for name, value in call.extracted.items()
            },
        }
        variables = {**call.variables, **call.metadata, "system__conversation_id": call.id}
        shown = present(
            conversation_id=call.id,
            agent_id=call.agent_id,
            status=statuses[bool(call.started)],
            transcript=[
                {"role": role, "message": text, "time_in_call_secs": 1} for role, text in call.turns
            ],
            metadata={
                "start_time_unix_secs": call.started or int(time.time()),
                "call_duration_secs": call.ended - call.started if call.turns else 0,
                "phone_call": phone_call,
            },
            analysis=analysis if call.summary else None,
            conversation_initiation_client_data={"dynamic_variables": variables},
            has_audio=False,
            has_user_audio=False,
            has_response_audio=False,
            has_auxiliary_audio=False,
        )
        return check_model(GetConversationResponseModel, shown)

    def check(self, request, send):
        from elevenlabs import client

        def through_sdk(http):
            sdk = client.ElevenLabs(api_key=self.api_key, base_url=self.url, httpx_client=http)
            send(sdk.conversational_ai)

        check_like_sdk(request, "xi-api-key", through_sdk)

    @route("GET", "/v1/convai/agents")
    def list_agents(self, request):
        query = {name: value for name, [value] in request.query.items()}
        self.check(request, lambda sdk: sdk.agents.list(**query))
        index = int(query.get("cursor", 0))
        agent_id, name = list(AGENTS.items())[index]
        return {
            "agents": [{"agent_id": agent_id, "name": name}],
            "has_more": index + 1 < len(AGENTS),
            "next_cursor": str(index + 1),
        }

    @route("GET", "/v1/convai/phone-numbers")
    def list_numbers(self, request):
        self.check(request, lambda sdk: sdk.phone_numbers.list())
        number = {"phone_number_id": NUMBER_ID, "phone_number": OUR_NUMBER, "label": "Main"}
        return [{**number, "provider": self.provider}]

    @route("POST", "/v1/convai/{}/outbound-call")
    def create_call(self, request, provider):
        from elevenlabs.types import ConversationInitiationClientDataRequestInput

        body = {"async_" if name == "async" else name: item for name, item in request.json.items()}
        data = body["conversation_initiation_client_data"]
        check_model(ConversationInitiationClientDataRequestInput, data)
        self.check(request, lambda sdk: getattr(sdk, self.provider).outbound_call(**body))
        variables = dict(data["dynamic_variables"])
        call = self.start_call(
            agent_id=body["agent_id"],
            person=body["to_number"],
            metadata={"connector_call_id": variables.pop("connector_call_id")},
            variables=variables,
        )
        return {"success": True, "message": "Success", "conversation_id": call.id}

    @route("GET", "/v1/convai/conversations/{}")
    def get_conversation(self, request, call_id):
        if call_id not in self.calls:
            return Respond({"detail": "Not found."}, 404)
        self.check(request, lambda sdk: sdk.conversations.get(call_id))
        return self.shown(self.calls[call_id])

    def add_tool(self, body):
        return self.tools.add(body)

    def shown_tool(self, tool_id):
        tool = self.tools.shown(tool_id)
        config = tool["tool_config"] = TOOL_DEFAULTS | tool["tool_config"]
        config["force_pre_tool_speech"] = config.get("pre_tool_speech") == "force"
        for shape in config["api_schema"]["request_body_schema"]["properties"].values():
            if shape["type"] not in ("object", "array"):
                shape |= PROPERTY_DEFAULTS | {"enum": None} | shape
        return tool | {"id": tool_id, "usage_stats": {"avg_latency_secs": 0}}

    def check_tool(self, request, send):
        from elevenlabs.types import ToolRequestModel

        config = check_model(ToolRequestModel, request.json)["tool_config"]
        assert "force_pre_tool_speech" not in config, "it is deprecated"
        self.check(request, send)

    @route("GET", "/v1/convai/tools")
    def list_tools(self, request):
        query = {name: value for name, [value] in request.query.items()}
        self.check(request, lambda sdk: sdk.tools.list(**query))
        index = int(query.get("cursor", 0))
        return {
            "tools": [self.shown_tool(key) for key in list(self.tools)[index : index + 2]],
            "has_more": index + 2 < len(self.tools),
            "next_cursor": str(index + 2),
        }

    @route("POST", "/v1/convai/tools")
    def create_tool(self, request):
        self.check_tool(request, lambda sdk: sdk.tools.create(request=request.json))
        return self.shown_tool(self.add_tool(request.json))

    @route("PATCH", "/v1/convai/tools/{}")
    def update_tool(self, request, tool_id):
        self.check_tool(request, lambda sdk: sdk.tools.update(tool_id, request=request.json))
        assert tool_id in self.tools
        self.tools[tool_id] = request.json
        return self.shown_tool(tool_id)

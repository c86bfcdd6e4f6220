"""Retell, checked against its SDK, which also does the signing. The SDK is slow to import."""

import copy
import time
import uuid

from tests.support.upstream import Respond
from tests.support.vendors.base import (
    AGENT_ID,
    AGENTS,
    CALLER,
    RECORDING,
    MockCall,
    Pushed,
    Vendor,
    present,
    route,
)
from tests.support.vendors.contracts import check_like_sdk, check_model
from tests.support.vendors.shelf import with_hidden_headers

LLM_ID = "llm_1"
PROMPT = "You answer the phone at the front desk."
END_REASONS = {
    "completed": "user_hangup",
    "voicemail": "voicemail_reached",
    "no_answer": "dial_no_answer",
    "busy": "dial_busy",
    "failed": "dial_failed",
}


class Retell(Vendor):
    name = "retell"
    signs_urls = False

    def __init__(self):
        super().__init__()
        self.hides_headers = False
        self.engine = {"type": "retell-llm", "llm_id": LLM_ID}
        # The LLM of AGENT_ID, by version. An agent's version has the LLM's of the same number.
        self.versions = [{"is_published": True, "general_prompt": PROMPT, "general_tools": []}]

    def tool_call(self, tool, arguments, *, token, call_id="call-1", caller=CALLER, variables=None):
        """With `token=None` it is signed instead."""
        call = MockCall(call_id or "", person=caller or "", variables=variables or {}).answer()
        body = {"name": tool, "args": arguments, "call": self.fields(call)}
        sent = self.sent(self.tool_path(tool), body, token)
        if token is None:
            sent.headers |= self.event_headers(sent.body, time.time(), self.api_key)
        return sent

    def event(self, body, *, at=None, secret=None):
        return super().event(body, at=at, secret=secret or self.api_key)

    def event_headers(self, body, at, secret):
        from retell.lib.webhook_auth import symmetric

        return {"X-Retell-Signature": symmetric["sign"](body.decode(), secret, int(at * 1000))}

    def start_event(self, call, **signing):
        return self.event({"event": "call_started", "call": self.shown(call.answer())}, **signing)

    def end_events(self, call, **signing):
        analysed = self.shown(call)
        ended = {name: value for name, value in analysed.items() if name != "call_analysis"}
        return [
            self.event({"event": "call_ended", "call": ended}, **signing),
            self.event({"event": "call_analyzed", "call": analysed}, **signing),
        ]

    def shown(self, call):
        from retell.types import PhoneCallResponse

        return check_model(PhoneCallResponse, self.fields(call))

    def fields(self, call):
        statuses = ("not_connected", "ended") if call.ended else ("registered", "ongoing")
        analysis = present(call_summary=call.summary, custom_analysis_data=call.extracted)
        return present(
            call_id=call.id,
            call_type="phone_call",
            call_status=statuses[bool(call.started)],
            agent_id=call.agent_id,
            agent_version=1,
            direction="outbound" if call.outbound else "inbound",
            from_number=call.our_number if call.outbound else call.person,
            to_number=call.person if call.outbound else call.our_number,
            metadata=call.metadata,
            retell_llm_dynamic_variables=call.variables,
            start_timestamp=call.started and call.started * 1000,
            end_timestamp=call.ended and call.ended * 1000,
            disconnection_reason=END_REASONS.get(call.outcome),
            transcript="\n".join(f"{role}: {text}" for role, text in call.turns) or None,
            recording_url=self.recording() if call.turns else None,
            opt_in_signed_url=self.signs_urls,
            call_analysis=analysis if call.ended else None,
        )

    def recording(self):
        return f"{RECORDING}?signed={uuid.uuid4().hex}" if self.signs_urls else RECORDING

    def check(self, request, send, params=None):
        import retell

        def through_sdk(client):
            send(retell.Retell(api_key=self.api_key, base_url=self.url, http_client=client))

        if params:
            check_model(getattr(retell.types, params), request.json)
        check_like_sdk(request, "Authorization", through_sdk)

    @route("POST", "/v2/list-agents")
    def list_agents(self, request):
        query = {name: value for name, [value] in request.query.items()}
        self.check(request, lambda sdk: sdk.agent.list(**query, **request.json), "AgentListParams")
        index = int(query.get("pagination_key", 0))
        agent_id, name = list(AGENTS.items())[index]
        return {
            "items": [{"agent_id": agent_id, "agent_name": name, "channel": "voice"}],
            "has_more": index + 1 < len(AGENTS),
            "pagination_key": str(index + 1),
        }

    @route("POST", "/v2/create-phone-call")
    def create_call(self, request):
        body = request.json
        self.check(
            request, lambda sdk: sdk.call.create_phone_call(**body), "CallCreatePhoneCallParams"
        )
        call = self.start_call(
            agent_id=body["override_agent_id"],
            person=body["to_number"],
            our_number=body["from_number"],
            variables=body["retell_llm_dynamic_variables"],
            metadata=body["metadata"],
        )
        return Respond(self.shown(call), 201)

    @route("GET", "/v2/get-call/{}")
    def get_call(self, request, call_id):
        if call_id not in self.calls:
            return Respond({"message": "Not found."}, 404)
        self.check(request, lambda sdk: sdk.call.retrieve(call_id))
        return self.shown(self.calls[call_id])

    @route("PATCH", "/v2/update-live-call/{}")
    def update_live_call(self, request, call_id):
        body = request.json
        self.check(
            request, lambda sdk: sdk.call.update_live(call_id, **body), "CallUpdateLiveParams"
        )
        if not self.is_live(call_id):
            return Respond({"message": "The call is not ongoing."}, 400)
        control = body["call_control"]
        self.pushed.append(
            Pushed(call_id, control["additional_context"], control["trigger_response"])
        )
        return {"success": True}

    @route("POST", "/v2/stop-call/{}")
    def stop_call(self, request, call_id):
        self.check(request, lambda sdk: sdk.call.stop(call_id))
        if not self.is_live(call_id):
            return Respond({"message": "The call is not ongoing."}, 400)
        self.hung_up.append(call_id)
        return Respond(status=204)

    def shown_agent(self):
        version = len(self.versions) - 1
        return {
            "agent_id": AGENT_ID,
            "version": version,
            "is_published": self.versions[version]["is_published"],
            "response_engine": self.engine | {"version": float(version)},
        }

    def shown_llm(self, version):
        llm = copy.deepcopy(self.versions[version]) | {"llm_id": LLM_ID, "version": version}
        for tool in llm["general_tools"]:
            if tool["type"] == "custom":
                tool |= {"args_at_root": False, "query_params": {}} | tool
        return with_hidden_headers(llm) if self.hides_headers else llm

    @route("GET", "/get-agent/{}")
    def get_agent(self, request, agent_id):
        self.check(request, lambda sdk: sdk.agent.retrieve(agent_id))
        return (
            self.shown_agent() if agent_id == AGENT_ID else Respond({"message": "No agent."}, 404)
        )

    @route("POST", "/create-agent-version/{}")
    def create_version(self, request, agent_id):
        body = request.json
        self.check(
            request,
            lambda sdk: sdk.agent.create_version(agent_id, **body),
            "AgentCreateVersionParams",
        )
        base = copy.deepcopy(self.versions[body["base_version"]])
        self.versions.append(base | {"is_published": False})
        return Respond(self.shown_agent(), 201)

    @route("GET", "/get-retell-llm/{}")
    def get_llm(self, request, llm_id):
        version = int(request.query["version"][0])
        self.check(request, lambda sdk: sdk.llm.retrieve(llm_id, version=version))
        return self.shown_llm(version)

    @route("PATCH", "/update-retell-llm/{}")
    def update_llm(self, request, llm_id):
        body, version = request.json, int(request.query["version"][0])
        self.check(
            request, lambda sdk: sdk.llm.update(llm_id, version=version, **body), "LlmUpdateParams"
        )
        if self.versions[version]["is_published"]:
            return Respond({"message": "Cannot update a published LLM."}, 400)
        names = [tool["name"] for tool in body["general_tools"]]
        if len(set(names)) < len(names):
            return Respond({"message": "Tool names must be unique."}, 400)
        self.versions[version] |= body
        return self.shown_llm(version)

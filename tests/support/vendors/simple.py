"""FlowbotAI, Live Hub and CMND, which publish no spec. They follow the vendors' own samples."""

from tests.support.upstream import Respond
from tests.support.vendors.base import AGENTS, CALLER, Pushed, Vendor, present, route


class Flowbot(Vendor):
    name = "flowbot"
    key_header = ("X-API-KEY", "{}")

    def tool_path(self, tool):
        return f"/tools/{tool}"

    @route("GET", "/get-agents")
    def list_agents(self, request):
        assert request.headers["Flowbot-SourceIntegrationType"] == "N8n"
        return [{"id": agent_id, "name": name} for agent_id, name in AGENTS.items()]

    @route("POST", "/send_agent_response")
    def send_agent_response(self, request):
        body = request.json
        assert request.headers["Flowbot-SourceIntegrationType"] == "N8n"
        assert {name: type(value) for name, value in body.items()} == {
            "call_id": str,
            "message": str,
        }
        if not self.is_live(body["call_id"]):
            return Respond({"error": "The call has ended."}, 400)  # The real status is not known.
        self.pushed.append(Pushed(body["call_id"], body["message"]))
        return {}


class LiveHub(Vendor):
    name = "livehub"

    def start_event(self, call, **signing):
        return self.event(self.body("init", call), **signing)

    def end_events(self, call, **signing):
        text = "\n".join(f"{role}: {words}" for role, words in call.turns)
        return [self.event({**self.body("finish", call), "transcript": text}, **signing)]

    def body(self, event, call):
        data = {"caller": call.person, "callee": call.our_number, **call.variables}
        if call.outbound:
            data |= {"caller": call.our_number, "outboundTarget": f"tel:{call.person}"}
        return {
            "account_id": "account-1",
            "conversation_id": call.id,
            "agent": call.agent_id,
            "event": event,
            "conversation_data": data,
        }


class Cmnd(Vendor):
    name = "cmnd"

    def tool_call(self, tool, arguments, *, token, call_id="call-1", caller=CALLER, variables=None):
        props = {**arguments, **present(conversationId=call_id)}
        body = {"toolName": tool, "props": props, "memory": variables or {}}
        return self.sent("/cmnd/run-cmnd-tool", body, token)

    def told(self, reply):
        return reply["responseString"]

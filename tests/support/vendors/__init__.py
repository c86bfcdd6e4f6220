"""Loopback stand-ins for the voice platforms.

Each one builds what its vendor sends (`tool_call`, `event`), reads a reply as its model would
(`told`), and serves its vendor's API, checking every request against the vendor's spec or SDK.

    with Vendors() as vendors:          # Fails on exit if any request broke a contract.
        env = vendors.environment       # Or Settings(accounts=vendors.accounts).
        vapi = vendors["vapi"]
        sent = vapi.tool_call("order_status", {"order_id": "7"}, token=token)
        reply = requests.post(host + sent.path, data=sent.body, headers=sent.headers)
        call = vapi.dialled[0]          # After a dial; `vapi.add_call()` makes an inbound one.
        call.finish("completed", summary="Booked.")
        for sent in vapi.end_events(call): ...

To script a fault, use `vendor.fail_next(path, Respond(status=429))`.
"""

from contextlib import ExitStack

from connector.settings import Account
from tests.support.vendors.base import AGENT_ID, CALLER, OUR_NUMBER, MockCall, Sent
from tests.support.vendors.elevenlabs import ElevenLabs
from tests.support.vendors.mcp import Mcp
from tests.support.vendors.retell import Retell
from tests.support.vendors.simple import Cmnd, Flowbot, LiveHub
from tests.support.vendors.ultravox import Ultravox
from tests.support.vendors.vapi import Vapi

__all__ = ["AGENT_ID", "CALLER", "MOCKS", "OUR_NUMBER", "MockCall", "Sent", "Vendors"]

MOCKS = {
    mock.name: mock for mock in (Flowbot, Ultravox, LiveHub, Cmnd, Vapi, Retell, ElevenLabs, Mcp)
}


class Vendors(ExitStack):
    """The named mocks, or all of them."""

    def __init__(self, *names):
        super().__init__()
        self.mocks = {name: self.enter_context(MOCKS[name]()) for name in names or MOCKS}

    def __getitem__(self, name):
        return self.mocks[name]

    @property
    def accounts(self):
        return {
            name: Account(mock.api_key, mock.url, (mock.secret,))
            for name, mock in self.mocks.items()
        }

    @property
    def environment(self):
        environment = {}
        for name, mock in self.mocks.items():
            environment[f"{name.upper()}_API_KEY"] = mock.api_key
            environment[f"{name.upper()}_API_URL"] = mock.url
            environment[f"{name.upper()}_WEBHOOK_SECRET"] = mock.secret
            environment[f"{name.upper()}_MAX_CALLS"] = "1000"  # Tests leave many calls open.
        return environment

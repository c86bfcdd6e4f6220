"""A workspace with a key to a mock vendor, and what the sync tests do with the two."""

import copy
from dataclasses import replace

from msgspec import structs

from connector.platforms.registry import build_platforms
from connector.sync.offer import Offer
from connector.sync.records import Target
from connector.sync.service import Sync
from connector.sync.status import synced_tools
from connector.sync.vendors import remote_tools
from connector.tools.tool import Origin
from connector.workspaces.definitions import TOOL, Key
from connector.workspaces.profile import PlatformKeys, Token
from tests.support.deployment import Workspace
from tests.support.hooks import unique
from tests.support.vendors import AGENT_ID

BY_ACCOUNT = ("vapi", "elevenlabs", "ultravox")
NAMES = (*BY_ACCOUNT, "retell")
HOURS = {"description": "Opening hours.", "kind": "lookup", "reply": "Nine to five."}
ORDER = HOURS | {"description": "Look up an order.", "parameters": {"order_id": "string"}}


class Agency(Workspace):
    def __init__(self, deployment, vendor):
        super().__init__(
            deployment, unique("w").replace("_", "-"), {"hours": HOURS, "order": ORDER}
        )
        self.vendor, self.address = vendor, None
        self.target = Target(vendor.name, AGENT_ID if vendor.name == "retell" else "")
        self.change_profile(accounts={vendor.name: PlatformKeys(vendor.api_key)})

    @property
    def host(self):
        """With `address`, as it would be after a restart with another CONNECTOR_PUBLIC_URL."""
        host = super().host
        if getattr(self, "address", None):
            host = copy.copy(host)
            host.settings = replace(host.settings, public_url=self.address)
            host.platforms = build_platforms(host.settings, host.client)
        return host

    def change_profile(self, **values):
        hosts = self._deployment.process.hosts
        hosts.registry.update(self.name, lambda old: structs.replace(old, **values))
        hosts.refresh()

    def rotate_token(self):
        token = Token.new()
        self.change_profile(tool_tokens=(token,))
        self.tool_token = token.value

    def save(self, name, source):
        self.host.library.save(Key(TOOL, name), source, Origin.CONSOLE, "a test")

    def delete(self, name):
        self.host.library.delete(Key(TOOL, name), "a test")

    def plan(self, *names):
        return Sync(self.host, self.target).plan(names)

    def actions(self, *names):
        return {change.name: change.action.value for change in self.plan(*names).changes}

    def sync(self, *names):
        return Sync(self.host, self.target).apply(names, self.plan(*names).version)

    def out_of_date(self):
        return {
            each.tool: " ".join(each.reasons) for each in synced_tools(self.host) if each.reasons
        }

    def writes(self):
        """Those that the vendor has had since this was last asked."""
        found = [each for each in self.vendor.log if each.method != "GET"]
        self.vendor.log.clear()
        return found

    def stored(self):
        """The vendor's own tools, which a test may change."""
        if self.target.agent:
            return self.vendor.versions[-1]["general_tools"]
        return list(self.vendor.tools.values())

    def paste(self, name):
        """Sets a tool up by hand, and gives the vendor's own copy."""
        body = Offer(self.host).body(remote_tools(self.host, self.target), name)
        if self.target.agent:
            self.stored().append(body)
        else:
            self.vendor.add_tool({"name": unique(name), **body} if "definition" in body else body)
        return self.stored()[-1]

    def neighbour(self):
        return Agency(self._deployment, self.vendor)

"""An agency's deployment, and its clients as their platforms and Zaps reach them."""

import json
import subprocess

import requests

from connector.admin.workspaces import change_workspace
from connector.workspaces.profile import PlatformKeys
from tests.support.deployment import BIN
from tests.support.hooks import ok, unique
from tests.support.vendors import AGENT_ID
from tests.support.vendors.base import CALLER, OUR_NUMBER
from tests.support.waiting import until


def command(site, *arguments, typed="", status=0):
    done = subprocess.run(
        [BIN / "connector", *arguments],
        env=site.deployment.environment,
        input=typed,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


class Client:
    def __init__(self, site, name=None, **values):
        self.site, self.name = site, name or unique("c").replace("_", "-")
        self.process = site.deployment.process
        mocks = site.vendors.mocks.items()
        accounts = {name: PlatformKeys(mock.api_key, (mock.secret,)) for name, mock in mocks}
        values = {"allow_hosts": ("127.0.0.1",), "accounts": accounts, **values}
        profile = self.process.hosts.registry.add(self.name, **values)
        self.token, self.key = profile.tool_tokens[0].value, profile.api_keys[0].value
        self.console = f"/w/{self.name}"
        self.url = site.deployment.url + self.console
        until(lambda: self.api("GET", "/me").ok)

    def api(self, method, path, body=None, **options):
        options.setdefault("headers", {"X-API-Key": self.key})
        url = f"{self.url}/api/v1{path}"
        return requests.request(method, url, json=body, timeout=30, **options)

    def call(self, tool, call_id=None, token=None):
        headers = {"X-API-Key": token or self.token, "X-Call-Id": call_id or unique("call")}
        return requests.post(f"{self.url}/tools/{tool}", json={}, headers=headers, timeout=30)

    def post(self, sent):
        return requests.post(self.url + sent.path, sent.body, headers=sent.headers, timeout=30)

    def tool(self, name, **definition):
        """It asks the upstream, at the path that this returns."""
        path = f"/{self.name}/{name}"
        http = {"url": self.site.upstream.url + path, "method": "POST"}
        ok(self.api("PUT", f"/tools/{name}", {"description": "A.", "http": http, **definition}))
        return path

    def dial(self, **more):
        order = {"platform": "vapi", "agent_id": AGENT_ID, "to": CALLER, "from": OUR_NUMBER}
        return self.api("POST", "/calls", {**order, "calling_hours": "any", **more})

    def report(self, platform, change=None):
        """A call of a minute. `change` edits the body of the platform's last event."""
        vendor = self.site.vendors[platform]
        call = vendor.add_call().finish()
        call.started = call.ended - 60
        body = json.loads(vendor.end_events(call)[-1].body)
        if change:
            change(body)
        for _ in range(2):  # Platforms send again.
            ok(self.post(vendor.event(body)))

    def pause(self, paused=True):
        change_workspace(self.process, self.name, paused=paused)
        probe = {"description": "A.", "kind": "lookup", "reply": "Open."}
        ok(self.api("PUT", "/tools/probe", probe))
        until(lambda: ("Open." in self.call("probe").text) is not paused)

"""Plays Zapier's part: its real runtime runs the app, and a loopback server takes its hooks.

Zapier's stock tester is not used, because its callback URL is on an outside host.
"""

import json
import os
import subprocess
import threading
import uuid
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path

from tests.support.deployment import API_KEY, ROOT
from tests.support.upstream import Upstream
from tests.support.waiting import until

SETUP = ROOT / "bin" / "zapier-setup"
EDITOR = {"isLoadingSample": True}


def offline_environment(mock_url):
    """With no Zapier account of this machine in it, and Zapier's own addresses on the mock."""
    own = ("ZAPIER_", "LOGGING_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    return kept | {"ZAPIER_BASE_ENDPOINT": mock_url, "LOGGING_ENDPOINT": f"{mock_url}/logs"}


class StepError(Exception):
    """`kind` is the class that the app threw: AppError, HaltedError and so on."""

    def __init__(self, kind, message):
        super().__init__(f"{kind}: {message}")
        self.kind = kind


class Zapier(ExitStack):
    def __init__(self, host_url):
        super().__init__()
        self.auth = {"host": host_url, "api_key": API_KEY}
        self.server = self.enter_context(Upstream())
        self.server.on("/hooks/", {"status": "success"})
        self.waiting = {}
        self.writing = threading.Lock()
        self.node = self.enter_context(
            subprocess.Popen(
                [SETUP, "node", Path(__file__).with_name("bridge.js")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=offline_environment(self.server.url) | {"NODE_ENV": "test"},
                encoding="utf-8",
            )
        )
        threading.Thread(target=self._read, daemon=True).start()
        self.callback(self.node.terminate)
        self.definition = self._send({"command": "definition", "bundle": {}}, 600)["results"]

    def _read(self):
        for line in self.node.stdout:
            outcome = json.loads(line)
            self.waiting.pop(outcome["id"]).set_result(outcome)
        for future in list(self.waiting.values()):
            future.set_exception(RuntimeError("Zapier's runtime ended. Try bin/zapier-setup."))

    def _send(self, event, timeout=30):
        event_id = uuid.uuid4().hex
        future = self.waiting[event_id] = Future()
        with self.writing:
            print(json.dumps({"id": event_id, "event": event}), file=self.node.stdin, flush=True)
        outcome = future.result(timeout)
        if "error" in outcome:
            raise StepError(outcome["error"]["name"], outcome["error"]["message"])
        return outcome

    def new_path(self):
        return f"/hooks/{uuid.uuid4().hex}/"

    def execute(self, method, callback_path=None, **bundle):
        return self._send(
            {
                "command": "execute",
                "method": method,
                "bundle": {"authData": self.auth, "inputData": {}, "meta": {}, **bundle},
                "callback_url": self.server.url + (callback_path or self.new_path()),
            }
        )

    def results(self, operation, method, inputs=None, **bundle):
        """`operation` is such as "creates.run_tool"."""
        method = f"{operation}.operation.{method}"
        return self.execute(method, inputData=inputs or {}, **bundle)["results"]

    def sample(self, operation):
        group, key = operation.split(".")
        return self.definition[group][key]["operation"]["sample"]

    def fields(self, operation, side, **inputs):
        found = self.results(operation, f"{side}Fields", inputs)
        return {field["key"]: field for field in found}

    def dropdown(self, key, **inputs):
        meta = {"isFillingDynamicDropdown": True}
        found = self.results(f"triggers.{key}", "perform", inputs, meta=meta)
        return {choice["id"]: choice["name"] for choice in found}

    def search(self, key, **inputs):
        return self.results(f"searches.{key}", "perform", inputs)

    def act(self, key, meta=None, **inputs):
        return Step(self, f"creates.{key}", inputs, meta or {})

    def switch_on(self, key, **inputs):
        return Zap(self, f"triggers.{key}", inputs)


class Step:
    """One run of an action."""

    def __init__(self, zapier, operation, inputs, meta):
        self.zapier, self.operation, self.inputs = zapier, operation, inputs
        self.path = zapier.new_path()
        method = f"{operation}.operation.perform"
        outcome = zapier.execute(method, self.path, inputData=inputs, meta=meta)
        self.output = outcome["results"]
        self.paused = outcome.get("status") == "CALLBACK"

    def resume(self, posted):
        bundle = {"outputData": self.output, "cleanedRequest": posted}
        return self.zapier.results(self.operation, "performResume", self.inputs, **bundle)

    def finish(self):
        """What the next step of the Zap gets."""
        if not self.paused:
            return self.output
        [callback] = until(lambda: self.zapier.server.received(self.path), timeout=30)
        return self.resume(callback.json)


class Zap:
    """A trigger that is switched on."""

    def __init__(self, zapier, operation, inputs):
        self.zapier, self.operation, self.inputs = zapier, operation, inputs
        self.path = zapier.new_path()
        self.taken = 0
        url = zapier.server.url + self.path
        self.subscription = zapier.results(operation, "performSubscribe", inputs, targetUrl=url)

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.switch_off()

    def switch_off(self):
        self._run("performUnsubscribe")

    @property
    def hooks(self):
        return self.zapier.server.received(self.path)

    def perform(self, body, headers):
        named = {f"Http-{name.title()}": value for name, value in headers.items()}
        raw = {"method": "POST", "headers": named, "content": body.decode()}
        return self._run("perform", rawRequest=raw, cleanedRequest=json.loads(body))

    def next(self):
        """What the Zap's next run starts with."""
        while True:
            hook = until(lambda: self.hooks[self.taken :])[0]
            self.taken += 1
            if items := self.perform(hook.body, hook.headers):
                [item] = items
                return item

    def _run(self, method, **bundle):
        bundle["subscribeData"] = self.subscription
        return self.zapier.results(self.operation, method, self.inputs, **bundle)

"""A deployment, its mocked vendors, a subscriber to its events, and a `Host` that joins it."""

import uuid
from contextlib import ExitStack

import requests

from tests.support.deployment import TOOL_TOKEN, Deployment
from tests.support.upstream import Upstream
from tests.support.vendors import AGENT_ID, CALLER, OUR_NUMBER, Vendors
from tests.support.waiting import until

DIALLERS = ("ultravox", "vapi", "retell", "elevenlabs")
EVENTS = ("call.started", "call.ended", "run.unheard")


class Site(ExitStack):
    """`UPSTREAM` in a tool file stands for the address of `upstream`."""

    def __init__(self, tools, settings):
        super().__init__()
        with ExitStack() as stack:
            self.vendors = stack.enter_context(Vendors())
            self.upstream = stack.enter_context(Upstream())
            self.upstream.on("/", {"ok": True})
            files = {
                name: text.replace("UPSTREAM", self.upstream.url) for name, text in tools.items()
            }
            environment = self.vendors.environment | settings
            self.deployment = stack.enter_context(Deployment(files, environment))
            self.host = self.deployment.host
            self.calls = self.host.calls
            self.redis = self.deployment.redis.client
            self.subscription = self.host.subscriptions.create(
                f"{self.upstream.url}/events", EVENTS, rate=1000
            )
            self.push(stack.pop_all())

    def start(self, platform="vapi", to=CALLER, **options):
        options = {"from_": OUR_NUMBER, "calling_hours": "any", **options}
        return self.calls.start(platform, AGENT_ID, to, **options)

    def dial(self, platform="vapi", **options):
        """Our record and the vendor's, once the dial has succeeded."""
        call = self.start(platform, **options)
        until(lambda: self.calls.require(call.id).platform_call_id)
        # With a small history the run may be gone as soon as it has ended.
        until(lambda: all(run.is_finished for run in self.host.history.many(call.runs)))
        [theirs] = self.placed(call)
        return self.calls.require(call.id), theirs

    def placed(self, call):
        dialled = self.vendors[call.platform].dialled
        return [one for one in dialled if one.metadata["connector_call_id"] == call.id]

    def post(self, sent):
        url = self.deployment.url + sent.path
        return requests.post(url, data=sent.body, headers=sent.headers, timeout=30)

    def report(self, *events):
        for sent in events:
            reply = self.post(sent)
            assert reply.status_code == 200, reply.text

    def use_tool(self, platform, call_id, tool, arguments=None, **context):
        """What the model is told, and the reply that told it."""
        vendor = self.vendors[platform]
        sent = vendor.tool_call(tool, arguments or {}, token=TOOL_TOKEN, call_id=call_id, **context)
        reply = self.post(sent)
        assert reply.status_code == 200, reply.text
        return vendor.told(reply.json()), reply

    def known(self, call_id):
        """The record of a call whose first tool request may not be stored yet."""
        return until(lambda: self.find(call_id))[0]

    def find(self, text):
        self.deployment.process.archiver.catch_up()
        return self.host.call_history.search(text).items

    def delivered(self, kind, subject):
        """The data of the events of one type about a run or a call, by either of its ids."""
        events = [request.json for request in self.upstream.received("/events")]
        return [
            event["data"]
            for event in events
            if event["type"] == kind
            and subject in (event["data"]["id"], event["data"].get("platform_call_id"))
        ]

    def ended(self, subject):
        """The data of a call's one `call.ended`."""
        until(lambda: self.delivered("call.ended", subject))
        self.settle()
        [data] = self.delivered("call.ended", subject)
        return data

    def settle(self):
        """Wait until every event so far has been delivered, so that a count of them is final."""

        self.deployment.process.archiver.catch_up()

        def delivered():
            page = self.host.deliveries.page(self.subscription.id, limit=100)
            return all(delivery.status == "delivered" for delivery in page.items)

        until(delivered)

    def await_outcome(self, call):
        """Ask for a callback, as a waiting Zap does. Returns a function that lists what came."""
        path = f"/resume/{uuid.uuid4().hex}"
        self.host.callbacks.add_for_call(call, self.upstream.url + path)
        return lambda: [request.json for request in self.upstream.received(path)]

    def holds(self, text):
        """The Redis keys whose name or value holds `text`."""
        readers = {
            "string": self.redis.get,
            "hash": self.redis.hgetall,
            "set": self.redis.smembers,
            "list": lambda key: self.redis.lrange(key, 0, -1),
            "zset": lambda key: self.redis.zrange(key, 0, -1),
            "stream": self.redis.xrange,
            "none": lambda key: "",
        }
        keys = self.redis.keys("vc:*")
        return [key for key in keys if text in f"{key} {readers[self.redis.type(key)](key)}"]

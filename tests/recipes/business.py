"""A workspace that adds recipes as a person does, in the console, and the callers who ring it."""

import re

from msgspec import structs

from connector.workspaces.profile import PlatformKeys
from tests.console.visitors import Visitor
from tests.support.deployment import Workspace, new_call_id
from tests.support.hooks import listed, unique
from tests.support.replies import status
from tests.support.waiting import until
from tests.triggers.platforms import CALLER, SECRETS, end_call, ring

OTHER_CALLER = "+12025550177"
ZONE = "America/Chicago"
MARKUP = '<!channel> <b>R&D</b> "{secrets.X}" Zoë'
ESCAPED = '&lt;!channel&gt; &lt;b&gt;R&amp;D&lt;/b&gt; "{secrets.X}" Zoë'


class Business(Workspace):
    def __init__(self, deployment):
        super().__init__(deployment, unique("client").replace("_", "-"), {})
        accounts = {"vapi": PlatformKeys(None, (SECRETS["VAPI_WEBHOOK_SECRET"],))}
        hosts = deployment.process.hosts
        hosts.registry.update(self.name, lambda old: structs.replace(old, accounts=accounts))
        self.editor = Visitor(deployment)
        self.editor.sign_in()
        until(lambda: self.editor.get(f"/w/{self.name}/recipes").ok)

    def submit(self, recipe, **answers):
        return self.editor.post(f"/w/{self.name}/recipes/{recipe}", answers)

    def add(self, recipe, service, **answers):
        """Gives the page that follows. The recipe's address is always the mock's."""
        reply = self.submit(recipe, address=service.url, **service.answers | answers)
        assert reply.status_code == 303, re.findall(r'(?:"error"|"alert").*\n?.*', reply.text)
        self._deployment.process.hosts.refresh()
        built = self.host.library.built.values()
        assert [warning for each in built for warning in each.value.warnings] == []
        return self.editor.follow(reply)

    def caller(self, number=CALLER):
        return phone_call(self, number)

    def greeting(self, number=CALLER):
        """The name once the lookup has ended in time, which on a busy machine takes some rings."""

        def answered():
            before = {run["id"] for run in listed(self, "/runs")}
            agent, variables = ring(self, "vapi", caller=number)
            [run] = until(lambda: [r for r in listed(self, "/runs") if r["id"] not in before])
            ended = self.finished(run["id"])
            return ended.finished - ended.created < 1000 and (agent, variables["first_name"])

        return until(answered, 60)

    def hang_up(self, summary, number=CALLER):
        end_call(self, summary, caller=number)

    def ended_runs(self, tool, count):
        """Oldest first, once there are that many."""

        def ended():
            runs = [run for run in listed(self, "/runs", tool=tool) if run["finished_at"]]
            return len(runs) >= count and runs[::-1]

        return until(ended, 60, 0.1)


def phone_call(host, number=CALLER):
    """Calls tools as the agent of one call does, and asks again while an answer is pending."""
    call_id, headers = new_call_id(), {"X-Caller": number} if number else {}

    def call(tool, **arguments):
        def ended():
            reply = host.call(tool, arguments, call_id, headers)
            return status(reply) != "pending" and reply

        return until(ended, 60)

    def confirmed(tool, **arguments):
        assert status(call(tool, **arguments)) == "needs_confirmation"
        return call(tool, **arguments, confirmed=True)

    call.confirmed = confirmed
    return call

"""One Redis, with the processes of the earlier release and of this one, each on its own port."""

import copy
import sys
from contextlib import ExitStack

import requests

from connector.redis import keys
from connector.upgrade.old_keys import is_old
from tests.support.deployment import Deployment, Process, free_port
from tests.support.upstream import Upstream
from tests.support.vendors import Vendors
from tests.support.waiting import until

TOOLS = """
tools:
  price: {description: A price., kind: lookup, parameters: {n: integer}, reply: "It is {n}."}
  book:
    description: Book.
    parameters: {n: integer}
    deadline: 20
    http: {url: "UPSTREAM/book"}
  tally:
    description: Count one more.
    parameters: {n: integer}
    rerun: always
    deadline: 20
    http: {url: "UPSTREAM/tally"}
  later:
    description: Work in the background.
    parameters: {n: integer, password: {type: string, required: false}}
    wait_for_response: false
    http: {url: "UPSTREAM/later"}
  slow: {description: Book slowly., deadline: 0.1, http: {url: "UPSTREAM/slow"}}
  refused: {description: Be refused., deadline: 20, http: {url: "UPSTREAM/refused"}}
  dropped: {description: Get no reply., deadline: 20, http: {url: "UPSTREAM/dropped"}}
  ticket: {description: Ask a Zap., deadline: 0.1, timeout: 600, zap: "UPSTREAM/zap"}
  identify:
    description: Find the customer.
    kind: lookup
    http: {method: GET, url: "UPSTREAM/identify"}
    remember: {access_token: access_token}
  account:
    description: Read the account.
    kind: lookup
    http: {method: GET, url: "UPSTREAM/account", query: {code: "{access_token}"}}
"""


class Site(ExitStack):
    """`old` is running at first. `new` shares its Redis, and is not yet started."""

    def __init__(self, release, database_url=None, redis_options=()):
        super().__init__()
        with ExitStack() as stack:
            self.vendors = stack.enter_context(Vendors("vapi"))
            self.upstream = stack.enter_context(Upstream())
            self.upstream.on("/", {"ok": True})
            settings = self.vendors.environment | {"CONNECTOR_PUBLIC_URL": ""}
            settings |= {"DATABASE_URL": database_url} if database_url else {}
            tools = {"tools.yaml": TOOLS.replace("UPSTREAM", self.upstream.url)}
            self.new = new = Deployment(tools, settings, redis_options=redis_options)
            self.redis = new.redis.client
            stack.push(new)
            new.redis.start()

            self.old = old = copy.copy(new)
            old.port, old.log = free_port(), new.folder / "old.log"
            old.url = f"http://127.0.0.1:{old.port}"
            old.environment = new.environment | {"PYTHONPATH": str(release), "PORT": str(old.port)}
            python = [sys.executable, "-m"]
            web = [*python, "gunicorn", "app:app", "--bind", f"127.0.0.1:{old.port}"]
            old.web = Process(web, old.log, old.environment, release)
            worker = [*python, "connector.cli", "worker"]
            old.workers = [Process(worker, old.log, old.environment, release)]
            stack.callback(old.web.kill)
            stack.callback(old.worker.kill)
            start(old)
            assert self.redis.get(keys.FORMAT) == "1"
            self.push(stack.pop_all())

    def wait_until_upgraded(self):
        until(lambda: self.redis.get(keys.FORMAT) == str(keys.FORMAT_VERSION), 90)
        assert list(filter(is_old, self.redis.keys())) == []

    def performed(self, path):
        return [request.json["n"] for request in self.upstream.received(path)]

    def assert_nothing_crashed(self):
        for log in (self.old.log, self.new.log):
            text = log.read_text()
            for sign in ("Traceback", '.failed"', '.crashed"'):
                assert sign not in text, [line for line in text.splitlines() if sign in line][:3]


def start(deployment):
    deployment.web.start()
    deployment.worker.start()
    deployment.wait_until_ready()


def stop(deployment):
    assert (deployment.web.stop(), deployment.worker.stop()) == (0, 0)


def read(deployment, path, **query):
    reply = deployment.api("GET", path, params=query)
    assert reply.ok, reply.text
    return reply.json()


def listed(deployment, path, **query):
    page = read(deployment, path, limit=200, **query)
    following = page["next_cursor"]
    rest = listed(deployment, path, **query | {"cursor": following}) if following else []
    return page["data"] + rest


def create(deployment, path, body, key=None):
    reply = deployment.api("POST", path, body, {"Idempotency-Key": key} if key else None)
    assert reply.ok, reply.text
    return reply.json()


def post(deployment, sent):
    reply = requests.post(
        deployment.url + sent.path, data=sent.body, headers=sent.headers, timeout=30
    )
    assert reply.ok, reply.text
    return reply


def run_id(reply):
    return reply.headers["X-Connector-Run-Id"]


def reaches(deployment, run, status):
    until(lambda: deployment.api("GET", f"/runs/{run}").json().get("status") == status, 40)

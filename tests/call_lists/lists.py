"""Call lists as a client of the API works them."""

import csv
import io
import itertools

from tests.support.hooks import listed, ok
from tests.support.vendors import AGENT_ID, OUR_NUMBER
from tests.support.waiting import until

SETTINGS = {"name": "Spring", "platform": "retell", "agent_id": AGENT_ID, "from": OUR_NUMBER}

_unused = (f"+1202{index}" for index in itertools.count(3_000_000))


def numbers(count):
    """That no other test has."""
    return list(itertools.islice(_unused, count))


class Lists:
    def __init__(self, client):
        self.client, self.made = client, []

    def new(self, phones=(), **settings):
        body = SETTINGS | {"consent": True, "calling_hours": "any", **settings}
        made = CallList(self.client, ok(self.client.api("POST", "/call-lists", body), 201)["id"])
        self.made.append(made)
        if phones:
            made.add([{"phone": phone} for phone in phones])
        return made


class CallList:
    def __init__(self, client, list_id):
        self.client, self.id, self.path = client, list_id, f"/call-lists/{list_id}"

    def get(self):
        return ok(self.client.api("GET", self.path))

    def add(self, contacts):
        return ok(self.client.api("POST", f"{self.path}/contacts", {"contacts": contacts}))

    def upload(self, data):
        data = data.encode() if isinstance(data, str) else data
        headers = {"Content-Type": "text/csv"}
        return self.client.api("POST", f"{self.path}/contacts", headers=headers, data=data)

    def do(self, action):
        return ok(self.client.api("POST", f"{self.path}/{action}"))

    def contacts(self, **query):
        return listed(self.client, f"{self.path}/contacts", limit=200, **query)

    def reaches(self, status):
        until(lambda: self.get()["status"] == status, 120, 0.1)
        return self.get()

    def run(self):
        """Each contact's outcome and attempts, by number."""
        self.do("start")
        self.reaches("finished")
        return {each["number"]: (each["outcome"], each["attempts"]) for each in self.contacts()}

    def results(self):
        reply = self.client.api("GET", f"{self.path}/results.csv")
        assert reply.ok, reply.text
        return list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"))))

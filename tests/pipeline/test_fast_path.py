"""A tool's address answers alike the first time, through Flask, and afterwards."""

import requests

from tests.support.deployment import Deployment

TOOLS = "tools: {greet: {description: Greet., kind: lookup, parameters: {name: string}, reply: Hi}}"
REQUESTS = {
    "no token": {"json": {"name": "A"}, "headers": {"Authorization": ""}},
    "unreadable": {"data": "{", "headers": {"Content-Type": "application/json"}},
    "too large": {"json": {"name": "A" * 2**21}},
    "another method": {"method": "PUT"},
    "no such workspace": {"prefix": "/w/nobody"},
    "form": {"data": {"name": "A"}},
}


def test_answers_and_refusals_are_the_same_on_both_paths():
    def answer(method="POST", prefix="", headers=(), **body):
        headers = {"Authorization": f"Bearer {host.tool_token}", **dict(headers)}
        reply = requests.request(method, f"{host.url}{prefix}/tools/greet", headers=headers, **body)
        varying = ("Date", "X-Connector-Run-Id")
        return reply.status_code, reply.text, {**reply.headers, **dict.fromkeys(varying)}

    with Deployment({"tools.yaml": TOOLS}, workers=0) as host:
        before, after = ({name: answer(**each) for name, each in REQUESTS.items()} for _ in "12")

    assert before == after
    assert [each[0] for each in after.values()] == [401, 400, 413, 405, 404, 200]
